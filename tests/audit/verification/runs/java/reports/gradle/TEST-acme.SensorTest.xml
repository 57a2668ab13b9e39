<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="acme.SensorTest" tests="1" skipped="0" failures="1" errors="0" timestamp="2027-01-04T18:11:37.971Z" hostname="ci" time="0.018">
  <properties/>
  <testcase name="initializationError" classname="acme.SensorTest" time="0.0">
    <failure message="java.lang.IllegalStateException" type="java.lang.IllegalStateException">java.lang.IllegalStateException
</failure>
  </testcase>
  <system-out><![CDATA[]]></system-out>
  <system-err><![CDATA[]]></system-err>
</testsuite>
