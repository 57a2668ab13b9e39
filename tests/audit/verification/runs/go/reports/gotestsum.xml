<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="12" failures="4" errors="1" time="1.080628">
	<testsuite tests="1" failures="0" time="0.007000" name="example.test/plant" timestamp="2027-01-04T18:10:29Z">
		<properties>
			<property name="go.version" value="go1.19.8 linux/amd64"></property>
		</properties>
		<testcase classname="example.test/plant" name="TestStops" time="0.000000"></testcase>
	</testsuite>
	<testsuite tests="2" failures="1" time="0.012000" name="example.test/plant/fan" timestamp="2027-01-04T18:10:29Z">
		<properties>
			<property name="go.version" value="go1.19.8 linux/amd64"></property>
		</properties>
		<testcase classname="example.test/plant/fan" name="TestStarts" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestStarts&#xA;--- FAIL: TestStarts (0.00s)&#xA;</failure>
		</testcase>
		<testcase classname="example.test/plant/fan" name="TestStops" time="0.000000"></testcase>
	</testsuite>
	<testsuite tests="9" failures="3" time="0.017000" name="example.test/plant/pump" timestamp="2027-01-04T18:10:29Z">
		<properties>
			<property name="go.version" value="go1.19.8 linux/amd64"></property>
		</properties>
		<testcase classname="example.test/plant/pump" name="TestStops" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestStops&#xA;--- FAIL: TestStops (0.00s)&#xA;</failure>
		</testcase>
		<testcase classname="example.test/plant/pump" name="TestLimits/high" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestLimits/high&#xA;    --- FAIL: TestLimits/high (0.00s)&#xA;</failure>
		</testcase>
		<testcase classname="example.test/plant/pump" name="TestLimits" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestLimits&#xA;--- FAIL: TestLimits (0.00s)&#xA;</failure>
		</testcase>
		<testcase classname="example.test/plant/pump" name="TestDrains" time="0.000000">
			<skipped message="=== RUN   TestDrains&#xA;    pump_test.go:12: &#xA;--- SKIP: TestDrains (0.00s)&#xA;"></skipped>
		</testcase>
		<testcase classname="example.test/plant/pump" name="TestStarts" time="0.000000"></testcase>
		<testcase classname="example.test/plant/pump" name="TestDoses/small_dose" time="0.000000"></testcase>
		<testcase classname="example.test/plant/pump" name="TestDoses/TestStops" time="0.000000"></testcase>
		<testcase classname="example.test/plant/pump" name="TestDoses" time="0.000000"></testcase>
		<testcase classname="example.test/plant/pump" name="TestLimits/low" time="0.000000"></testcase>
	</testsuite>
</testsuites>