<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="acme.PumpTest" tests="9" skipped="1" failures="2" errors="0" timestamp="2027-01-04T18:11:37.587Z" hostname="ci" time="0.316">
  <properties/>
  <testcase name="drains()" classname="acme.PumpTest" time="0.001">
    <skipped/>
  </testcase>
  <testcase name="[1] 3" classname="acme.PumpTest" time="0.123"/>
  <testcase name="[2] 4" classname="acme.PumpTest" time="0.012">
    <failure message="org.opentest4j.AssertionFailedError: expected: &lt;3&gt; but was: &lt;4&gt;" type="org.opentest4j.AssertionFailedError">org.opentest4j.AssertionFailedError: expected: &lt;3&gt; but was: &lt;4&gt;
</failure>
  </testcase>
  <testcase name="primes the line (twice)" classname="acme.PumpTest" time="0.013"/>
  <testcase name="starts()" classname="acme.PumpTest" time="0.0"/>
  <testcase name="logs(TestInfo)" classname="acme.PumpTest" time="0.001"/>
  <testcase name="[1] 1" classname="acme.PumpTest" time="0.001"/>
  <testcase name="[2] 2" classname="acme.PumpTest" time="0.0"/>
  <testcase name="stops()" classname="acme.PumpTest" time="0.002">
    <failure message="org.opentest4j.AssertionFailedError: " type="org.opentest4j.AssertionFailedError">org.opentest4j.AssertionFailedError
</failure>
  </testcase>
  <system-out><![CDATA[]]></system-out>
  <system-err><![CDATA[]]></system-err>
</testsuite>
