<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="12" failures="3" disabled="1" errors="0" time="0" timestamp="2027-01-04T18:10:52.111" name="AllTests">
  <testsuite name="Motor" tests="4" failures="1" disabled="1" skipped="1" errors="0" time="0" timestamp="2027-01-04T18:10:52.111">
    <testcase name="Starts" file="/builds/googletest/tests/motor_test.cc" line="6" status="run" result="completed" time="0" timestamp="2027-01-04T18:10:52.111" classname="Motor" />
    <testcase name="Stops" file="/builds/googletest/tests/motor_test.cc" line="9" status="run" result="completed" time="0" timestamp="2027-01-04T18:10:52.111" classname="Motor">
      <failure message="/builds/googletest/tests/motor_test.cc:9&#x0A;Failed" type=""><![CDATA[/builds/googletest/tests/motor_test.cc:9
Failed]]></failure>
    </testcase>
    <testcase name="DISABLED_Reverses" file="/builds/googletest/tests/motor_test.cc" line="12" status="notrun" result="suppressed" time="0" timestamp="1970-01-01T00:00:00.000" classname="Motor" />
    <testcase name="Brakes" file="/builds/googletest/tests/motor_test.cc" line="15" status="run" result="skipped" time="0" timestamp="2027-01-04T18:10:52.112" classname="Motor">
      <skipped message="/builds/googletest/tests/motor_test.cc:15&#x0A;"><![CDATA[/builds/googletest/tests/motor_test.cc:15
]]></skipped>
    </testcase>
  </testsuite>
  <testsuite name="Counter/0" tests="1" failures="0" disabled="0" skipped="0" errors="0" time="0" timestamp="2027-01-04T18:10:52.112">
    <testcase name="Starts" type_param="int" file="/builds/googletest/tests/motor_test.cc" line="32" status="run" result="completed" time="0" timestamp="2027-01-04T18:10:52.112" classname="Counter/0" />
  </testsuite>
  <testsuite name="Counter/1" tests="1" failures="0" disabled="0" skipped="0" errors="0" time="0" timestamp="2027-01-04T18:10:52.112">
    <testcase name="Starts" type_param="long" file="/builds/googletest/tests/motor_test.cc" line="32" status="run" result="completed" time="0" timestamp="2027-01-04T18:10:52.112" classname="Counter/1" />
  </testsuite>
  <testsuite name="Fan" tests="2" failures="1" disabled="0" skipped="0" errors="0" time="0" timestamp="2027-01-04T18:10:52.112">
    <testcase name="Starts" file="/builds/googletest/tests/fan_test.cc" line="6" status="run" result="completed" time="0" timestamp="2027-01-04T18:10:52.112" classname="Fan">
      <failure message="/builds/googletest/tests/fan_test.cc:6&#x0A;Failed" type=""><![CDATA[/builds/googletest/tests/fan_test.cc:6
Failed]]></failure>
    </testcase>
    <testcase name="Stops" file="/builds/googletest/tests/fan_test.cc" line="9" status="run" result="completed" time="0" timestamp="2027-01-04T18:10:52.112" classname="Fan" />
  </testsuite>
  <testsuite name="Steps/Speed" tests="4" failures="1" disabled="0" skipped="0" errors="0" time="0" timestamp="2027-01-04T18:10:52.112">
    <testcase name="IsHeld/0" value_param="1" file="/builds/googletest/tests/motor_test.cc" line="20" status="run" result="completed" time="0" timestamp="2027-01-04T18:10:52.112" classname="Steps/Speed" />
    <testcase name="IsHeld/1" value_param="2" file="/builds/googletest/tests/motor_test.cc" line="20" status="run" result="completed" time="0" timestamp="2027-01-04T18:10:52.112" classname="Steps/Speed" />
    <testcase name="IsLow/0" value_param="1" file="/builds/googletest/tests/motor_test.cc" line="23" status="run" result="completed" time="0" timestamp="2027-01-04T18:10:52.112" classname="Steps/Speed" />
    <testcase name="IsLow/1" value_param="2" file="/builds/googletest/tests/motor_test.cc" line="23" status="run" result="completed" time="0" timestamp="2027-01-04T18:10:52.112" classname="Steps/Speed">
      <failure message="/builds/googletest/tests/motor_test.cc:23&#x0A;Expected: (GetParam()) &lt; (2), actual: 2 vs 2" type=""><![CDATA[/builds/googletest/tests/motor_test.cc:23
Expected: (GetParam()) < (2), actual: 2 vs 2]]></failure>
    </testcase>
  </testsuite>
</testsuites>
