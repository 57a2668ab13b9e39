<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="acme.GateValveTest" tests="2" skipped="0" failures="1" errors="0" timestamp="2027-01-04T18:11:37.546Z" hostname="ci" time="0.031">
  <properties/>
  <testcase name="opens()" classname="acme.GateValveTest" time="0.0"/>
  <testcase name="seals()" classname="acme.GateValveTest" time="0.022">
    <failure message="org.opentest4j.AssertionFailedError: expected: &lt;false&gt; but was: &lt;true&gt;" type="org.opentest4j.AssertionFailedError">org.opentest4j.AssertionFailedError: expected: &lt;false&gt; but was: &lt;true&gt;
</failure>
  </testcase>
  <system-out><![CDATA[]]></system-out>
  <system-err><![CDATA[]]></system-err>
</testsuite>
