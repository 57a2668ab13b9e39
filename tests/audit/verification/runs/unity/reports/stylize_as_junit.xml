<?xml version='1.0' encoding='utf-8' ?>
<testsuites>
	<testsuite errors="0" skipped="1" failures="1" tests="3" name="unity">
		<testcase classname="test_pump" name="test_stops" time="0">
			<failure message="still running" type="Assertion"/>
			<system-err>&#xD;[File] test/test_pump&#xD;[Line] 10&#xD;</system-err>
		</testcase>
		<testcase classname="test_pump" name="test_starts" time="0" />
		<testcase classname="test_pump" name="test_drains" time="0">
			<skipped message="" type="Assertion"/>
			<system-err>&#xD;[File] test/test_pump&#xD;[Line] 13&#xD;</system-err>
		</testcase>
	</testsuite>
</testsuites>
