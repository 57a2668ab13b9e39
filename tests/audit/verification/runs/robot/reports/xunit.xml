<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="Tests" tests="6" errors="0" failures="3" skipped="1" time="0.220" timestamp="2027-01-04T18:10:16.091942">
<testsuite name="Pump Control" tests="4" errors="0" failures="1" skipped="1" time="0.062" timestamp="2027-01-04T18:10:16.213096">
<testcase classname="Tests.Pump Control" name="Pump Starts" time="0.001">
</testcase>
<testcase classname="Tests.Pump Control" name="Pump Stops" time="0.005">
<failure message="AssertionError" type="AssertionError"/>
</testcase>
<testcase classname="Tests.Pump Control" name="Pump Drains" time="0.001">
<skipped message="Skipped with Skip keyword." type="SkipExecution"/>
</testcase>
<testcase classname="Tests.Pump Control" name="Doses Of 0.5 Ml Are Given" time="0.031">
</testcase>
</testsuite>
<testsuite name="Cooling" tests="2" errors="0" failures="2" skipped="0" time="0.036" timestamp="2027-01-04T18:10:16.275236">
<testsuite name="Fan" tests="1" errors="0" failures="1" skipped="0" time="0.020" timestamp="2027-01-04T18:10:16.276493">
<testcase classname="Tests.Cooling.Fan" name="Pump Starts" time="0.001">
<failure message="AssertionError" type="AssertionError"/>
</testcase>
</testsuite>
<testsuite name="Sensor" tests="1" errors="0" failures="1" skipped="0" time="0.014" timestamp="2027-01-04T18:10:16.297226">
<testcase classname="Tests.Cooling.Sensor" name="Sensor Reads" time="0.001">
<failure message="Parent suite teardown failed:&#10;AssertionError" type="AssertionError"/>
</testcase>
</testsuite>
</testsuite>
</testsuite>
