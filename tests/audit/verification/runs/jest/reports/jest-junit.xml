<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="jest tests" tests="13" failures="3" errors="0" time="1.741">
  <testsuite name="Pump" errors="0" failures="2" skipped="1" timestamp="2027-01-04T18:10:17" time="1.075" tests="12">
    <testcase classname="Pump starts" name="Pump starts" time="0.002">
    </testcase>
    <testcase classname="Pump starts again" name="Pump starts again" time="0">
      <failure>Error: stuck
</failure>
    </testcase>
    <testcase classname="Pump drains" name="Pump drains" time="0">
      <skipped/>
    </testcase>
    <testcase classname="Pump gives 1 ml" name="Pump gives 1 ml" time="0.009">
    </testcase>
    <testcase classname="Pump gives 2 ml" name="Pump gives 2 ml" time="0">
    </testcase>
    <testcase classname="Pump limits the rate to 1" name="Pump limits the rate to 1" time="0.002">
    </testcase>
    <testcase classname="Pump limits the rate to 2" name="Pump limits the rate to 2" time="0.013">
      <failure>Error: expect(received).toBe(expected) // Object.is equality

Expected: 1
Received: 2
</failure>
    </testcase>
    <testcase classname="Pump when dry starts again" name="Pump when dry starts again" time="0.001">
    </testcase>
    <testcase classname="Pump when dry doesn&apos;t leak (v1.2)" name="Pump when dry doesn&apos;t leak (v1.2)" time="0.002">
    </testcase>
    <testcase classname="the left valve opens" name="the left valve opens" time="0">
    </testcase>
    <testcase classname="the right valve opens" name="the right valve opens" time="0">
    </testcase>
    <testcase classname=" boots" name=" boots" time="0">
    </testcase>
  </testsuite>
  <testsuite name="Fan" errors="0" failures="1" skipped="0" timestamp="2027-01-04T18:10:18" time="0.219" tests="1">
    <testcase classname="Fan starts" name="Fan starts" time="0.002">
      <failure>Error: stuck
</failure>
    </testcase>
  </testsuite>
</testsuites>