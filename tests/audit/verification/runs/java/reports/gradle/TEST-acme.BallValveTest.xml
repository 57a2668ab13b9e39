<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="acme.BallValveTest" tests="2" skipped="0" failures="0" errors="0" timestamp="2027-01-04T18:11:37.461Z" hostname="ci" time="0.075">
  <properties/>
  <testcase name="opens()" classname="acme.BallValveTest" time="0.036"/>
  <testcase name="seals()" classname="acme.BallValveTest" time="0.007"/>
  <system-out><![CDATA[]]></system-out>
  <system-err><![CDATA[]]></system-err>
</testsuite>
