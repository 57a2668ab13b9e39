<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="acme.PumpIT" tests="1" skipped="0" failures="0" errors="0" timestamp="2027-01-04T18:11:37.578Z" hostname="ci" time="0.003">
  <properties/>
  <testcase name="stops()" classname="acme.PumpIT" time="0.001"/>
  <system-out><![CDATA[]]></system-out>
  <system-err><![CDATA[]]></system-err>
</testsuite>
