<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="Mocha Tests" time="0.008" tests="8" failures="3">
  <testsuite name="Root Suite" timestamp="2027-01-04T18:15:26" tests="1" time="0.000" failures="0">
    <testcase name="boots" time="0.000" classname="boots">
    </testcase>
  </testsuite>
  <testsuite name="Fan" timestamp="2027-01-04T18:15:26" tests="1" file="/builds/mocha/test/fan.js" time="0.002" failures="1">
    <testcase name="Fan starts" time="0.000" classname="starts">
      <failure message="stuck" type="Error"><![CDATA[Error: stuck
]]></failure>
    </testcase>
  </testsuite>
  <testsuite name="Pump" timestamp="2027-01-04T18:15:26" tests="4" file="/builds/mocha/test/pump.js" time="0.000" failures="1">
    <testcase name="Pump starts" time="0.000" classname="starts">
    </testcase>
    <testcase name="Pump starts again" time="0.000" classname="starts again">
      <failure message="Failed" type="AssertionError"><![CDATA[AssertionError [ERR_ASSERTION]: Failed
]]></failure>
    </testcase>
    <testcase name="Pump gives 1 ml" time="0.000" classname="gives 1 ml">
    </testcase>
    <testcase name="Pump gives 2 ml" time="0.000" classname="gives 2 ml">
    </testcase>
  </testsuite>
  <testsuite name="#drain()" timestamp="2027-01-04T18:15:26" tests="1" file="/builds/mocha/test/pump.js" time="0.000" failures="0">
    <testcase name="Pump #drain() starts again" time="0.000" classname="starts again">
    </testcase>
  </testsuite>
  <testsuite name="Sensor" timestamp="2027-01-04T18:15:26" tests="1" file="/builds/mocha/test/pump.js" time="0.001" failures="1">
    <testcase name="Sensor reads" time="0.000" classname="reads">
    </testcase>
    <testcase name="Sensor &quot;after all&quot; hook for &quot;reads&quot;" time="0.000" classname="&quot;after all&quot; hook for &quot;reads&quot;">
      <failure message="Failed" type="AssertionError"><![CDATA[AssertionError [ERR_ASSERTION]: Failed
]]></failure>
    </testcase>
  </testsuite>
</testsuites>