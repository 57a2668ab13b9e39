<?xml version="1.0" encoding="UTF-8"?>
<testsuite xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:noNamespaceSchemaLocation="https://maven.apache.org/surefire/maven-surefire-plugin/xsd/surefire-test-report.xsd" name="acme.GateValveTest" time="0.014" tests="2" errors="0" skipped="0" failures="1">
  <testcase name="opens" classname="acme.GateValveTest" time="0.007"/>
  <testcase name="seals" classname="acme.GateValveTest" time="0.007">
    <failure message="expected: &lt;false&gt; but was: &lt;true&gt;" type="org.opentest4j.AssertionFailedError"><![CDATA[org.opentest4j.AssertionFailedError: expected: <false> but was: <true>
]]></failure>
  </testcase>
</testsuite>