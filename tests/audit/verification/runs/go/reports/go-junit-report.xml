<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="13" errors="1" failures="4" skipped="1">
	<testsuite name="example.test/plant" tests="1" failures="0" errors="0" id="0" hostname="ci" time="0.000" timestamp="2027-01-04T18:11:34Z">
		<testcase name="TestStops" classname="example.test/plant" time="0.000"></testcase>
	</testsuite>
	<testsuite name="example.test/plant/fan" tests="2" failures="1" errors="0" id="1" hostname="ci" time="0.013" timestamp="2027-01-04T18:11:34Z">
		<testcase name="TestStarts" classname="example.test/plant/fan" time="0.000">
			<failure message="Failed"></failure>
		</testcase>
		<testcase name="TestStops" classname="example.test/plant/fan" time="0.000"></testcase>
	</testsuite>
	<testsuite name="example.test/plant/pump" tests="9" failures="3" errors="0" id="2" hostname="ci" skipped="1" time="0.016" timestamp="2027-01-04T18:11:34Z">
		<testcase name="TestStarts" classname="example.test/plant/pump" time="0.000"></testcase>
		<testcase name="TestStops" classname="example.test/plant/pump" time="0.000">
			<failure message="Failed"></failure>
		</testcase>
		<testcase name="TestDrains" classname="example.test/plant/pump" time="0.000">
			<skipped message="Skipped"><![CDATA[    pump_test.go:12: ]]></skipped>
		</testcase>
		<testcase name="TestDoses" classname="example.test/plant/pump" time="0.000"></testcase>
		<testcase name="TestDoses/small_dose" classname="example.test/plant/pump" time="0.000"></testcase>
		<testcase name="TestDoses/TestStops" classname="example.test/plant/pump" time="0.000"></testcase>
		<testcase name="TestLimits" classname="example.test/plant/pump" time="0.000">
			<failure message="Failed"></failure>
		</testcase>
		<testcase name="TestLimits/low" classname="example.test/plant/pump" time="0.000"></testcase>
		<testcase name="TestLimits/high" classname="example.test/plant/pump" time="0.000">
			<failure message="Failed"></failure>
		</testcase>
	</testsuite>
	<testsuite name="example.test/plant/valve" tests="1" failures="0" errors="1" id="3" hostname="ci" time="0.000" timestamp="2027-01-04T18:11:34Z">
		<testcase name="[build failed]" classname="example.test/plant/valve" time="0.000">
			<error message="Build error"><![CDATA[valve/valve_test.go:6:32: undefined: doesNotCompile]]></error>
		</testcase>
	</testsuite>
</testsuites>
