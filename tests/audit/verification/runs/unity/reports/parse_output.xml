<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="Unity" tests="3" failures="1" skips="1">
    <testcase classname="test_pump" name="test_starts" time="0.0" />
    <testcase classname="test_pump" name="test_stops" time="0.0" >
        <failure type="ASSERT FAILED">still running at line: test/test_pump.c</failure>
    </testcase>
    <testcase classname="test_pump" name="test_drains" time="0.0" >
        <skipped type="TEST IGNORED">No reason given</skipped>
    </testcase>
</testsuite>
