<?xml version="1.0" encoding="UTF-8"?>
<testsuite xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:noNamespaceSchemaLocation="https://maven.apache.org/surefire/maven-surefire-plugin/xsd/surefire-test-report.xsd" name="acme.SensorTest" time="0" tests="1" errors="1" skipped="0" failures="0">
  <testcase name="acme.SensorTest" classname="acme.SensorTest" time="0">
    <error type="java.lang.IllegalStateException">java.lang.IllegalStateException
</error>
  </testcase>
</testsuite>