<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="when it is dry" tests="2" skipped="0" failures="1" errors="0" timestamp="2027-01-04T18:11:37.922Z" hostname="ci" time="0.025">
  <properties/>
  <testcase name="starts()" classname="acme.PumpTest$WhenDry" time="0.015">
    <failure message="org.opentest4j.AssertionFailedError: " type="org.opentest4j.AssertionFailedError">org.opentest4j.AssertionFailedError
</failure>
  </testcase>
  <testcase name="stops()" classname="acme.PumpTest$WhenDry" time="0.001"/>
  <system-out><![CDATA[]]></system-out>
  <system-err><![CDATA[]]></system-err>
</testsuite>
