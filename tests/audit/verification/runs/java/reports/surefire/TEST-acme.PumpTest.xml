<?xml version="1.0" encoding="UTF-8"?>
<testsuite xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:noNamespaceSchemaLocation="https://maven.apache.org/surefire/maven-surefire-plugin/xsd/surefire-test-report.xsd" name="acme.PumpTest" time="0.298" tests="11" errors="0" skipped="1" failures="3">
  <testcase name="drains" classname="acme.PumpTest" time="0">
    <skipped message="void acme.PumpTest.drains() is @Disabled"/>
  </testcase>
  <testcase name="limits{int}[1]" classname="acme.PumpTest" time="0.095"/>
  <testcase name="limits{int}[2]" classname="acme.PumpTest" time="0">
    <failure message="expected: &lt;3&gt; but was: &lt;4&gt;" type="org.opentest4j.AssertionFailedError"><![CDATA[org.opentest4j.AssertionFailedError: expected: <3> but was: <4>
]]></failure>
  </testcase>
  <testcase name="primes" classname="acme.PumpTest" time="0.01"/>
  <testcase name="starts" classname="acme.PumpTest" time="0"/>
  <testcase name="starts" classname="acme.PumpTest$WhenDry" time="0.006">
    <failure type="org.opentest4j.AssertionFailedError:">org.opentest4j.AssertionFailedError: 
</failure>
  </testcase>
  <testcase name="logs{TestInfo}" classname="acme.PumpTest" time="0.001"/>
  <testcase name="doses{int}[1]" classname="acme.PumpTest" time="0"/>
  <testcase name="doses{int}[2]" classname="acme.PumpTest" time="0.006"/>
  <testcase name="stops" classname="acme.PumpTest" time="0.004">
    <failure type="org.opentest4j.AssertionFailedError:">org.opentest4j.AssertionFailedError: 
</failure>
  </testcase>
  <testcase name="stops" classname="acme.PumpTest$WhenDry" time="0.004"/>
</testsuite>