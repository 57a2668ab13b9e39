<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="pump_tests" errors="0" failures="2" skipped="1" tests="10" hostname="ci" time="0.000" timestamp="2027-01-04T18:11:05Z">
    <properties>
      <property name="random-seed" value="1953646149"/>
    </properties>
    <testcase classname="pump_tests.global" name="The pump starts" time="0.000" status="run"/>
    <testcase classname="pump_tests.global" name="Doses are given in ml/h" time="0.000" status="run"/>
    <testcase classname="pump_tests.global" name="Doses are given in ml/h/small" time="0.000" status="run"/>
    <testcase classname="pump_tests.global" name="Doses are given in ml/h/large" time="0.000" status="run"/>
    <testcase classname="pump_tests.Rig" name="The rig is ready" time="0.000" status="run"/>
    <testcase classname="pump_tests.global" name="The pump starts again" time="0.000" status="run">
      <failure message="false" type="CHECK">
FAILED:
  CHECK( false )
at tests/pump_test.cpp:8
      </failure>
    </testcase>
    <testcase classname="pump_tests.global" name="Counters start at zero - long" time="0.000" status="run"/>
    <testcase classname="pump_tests.global" name="Counters start at zero - int" time="0.000" status="run"/>
    <testcase classname="pump_tests.global" name="Scenario: Air is found" time="0.000" status="run"/>
    <testcase classname="pump_tests.global" name="Scenario: Air is found/Given: a bubble" time="0.000" status="run"/>
    <testcase classname="pump_tests.global" name="Scenario: Air is found/Given: a bubble/Then: it stops" time="0.000" status="run"/>
    <testcase classname="pump_tests.global" name="Scenario: Air is found/Given: a bubble/Then: it rings" time="0.000" status="run">
      <failure message="false" type="CHECK">
FAILED:
  CHECK( false )
at tests/pump_test.cpp:23
      </failure>
    </testcase>
    <testcase classname="pump_tests.global" name="The pump drains" time="0.000" status="run">
      <skipped type="SKIP">
SKIPPED
at tests/pump_test.cpp:11
      </skipped>
    </testcase>
    <system-out/>
    <system-err/>
  </testsuite>
</testsuites>
