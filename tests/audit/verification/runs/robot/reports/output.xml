<?xml version="1.0" encoding="UTF-8"?>
<robot generator="Robot 7.5.1 (Python 3.11.7 on linux)" generated="2027-01-04T18:10:16.090902" rpa="false" schemaversion="5">
<suite id="s1" name="Tests" source="/builds/robot/tests">
<suite id="s1-s1" name="Pump Control" source="/builds/robot/tests/01__pump_control.robot">
<test id="s1-s1-t1" name="Pump Starts" line="2">
<kw name="No Operation" owner="BuiltIn">
<doc>Does absolutely nothing.</doc>
<status status="PASS" start="2027-01-04T18:10:16.235835" elapsed="0.000332"/>
</kw>
<tag>PASS-1</tag>
<status status="PASS" start="2027-01-04T18:10:16.234955" elapsed="0.001356"/>
</test>
<test id="s1-s1-t2" name="Pump Stops" line="6">
<kw name="Fail" owner="BuiltIn">
<msg time="2027-01-04T18:10:16.237186" level="FAIL">AssertionError</msg>
<doc>Fails the test or task with the given message and optionally alters its tags.</doc>
<status status="FAIL" start="2027-01-04T18:10:16.236879" elapsed="0.004550">AssertionError</status>
</kw>
<doc>Verifies FAIL-1</doc>
<status status="FAIL" start="2027-01-04T18:10:16.236522" elapsed="0.005221">AssertionError</status>
</test>
<test id="s1-s1-t3" name="Pump Drains" line="10">
<kw name="Skip" owner="BuiltIn">
<msg time="2027-01-04T18:10:16.242773" level="SKIP">Skipped with Skip keyword.</msg>
<doc>Stops the current test or task and sets its status to SKIP.</doc>
<status status="SKIP" start="2027-01-04T18:10:16.242373" elapsed="0.000497">Skipped with Skip keyword.</status>
</kw>
<tag>SKIP-1</tag>
<status status="SKIP" start="2027-01-04T18:10:16.241996" elapsed="0.001014">Skipped with Skip keyword.</status>
</test>
<test id="s1-s1-t4" name="Doses Of 0.5 Ml Are Given" line="14">
<kw name="Log" owner="BuiltIn">
<msg time="2027-01-04T18:10:16.243891" level="INFO">one</msg>
<arg>one</arg>
<doc>Logs the given message with the given level.</doc>
<status status="PASS" start="2027-01-04T18:10:16.243565" elapsed="0.000383"/>
</kw>
<kw name="Log" owner="BuiltIn">
<msg time="2027-01-04T18:10:16.274025" level="INFO">two</msg>
<arg>two</arg>
<doc>Logs the given message with the given level.</doc>
<status status="PASS" start="2027-01-04T18:10:16.244109" elapsed="0.030024"/>
</kw>
<tag>PASS-2</tag>
<status status="PASS" start="2027-01-04T18:10:16.243197" elapsed="0.031133"/>
</test>
<status status="FAIL" start="2027-01-04T18:10:16.213096" elapsed="0.061743"/>
</suite>
<suite id="s1-s2" name="Cooling" source="/builds/robot/tests/cooling">
<suite id="s1-s2-s1" name="Fan" source="/builds/robot/tests/cooling/fan.robot">
<test id="s1-s2-s1-t1" name="Pump Starts" line="2">
<kw name="Fail" owner="BuiltIn">
<msg time="2027-01-04T18:10:16.296259" level="FAIL">AssertionError</msg>
<doc>Fails the test or task with the given message and optionally alters its tags.</doc>
<status status="FAIL" start="2027-01-04T18:10:16.295821" elapsed="0.000544">AssertionError</status>
</kw>
<tag>FAIL-2</tag>
<status status="FAIL" start="2027-01-04T18:10:16.295215" elapsed="0.001322">AssertionError</status>
</test>
<status status="FAIL" start="2027-01-04T18:10:16.276493" elapsed="0.020361"/>
</suite>
<suite id="s1-s2-s2" name="Sensor" source="/builds/robot/tests/cooling/sensor.robot">
<test id="s1-s2-s2-t1" name="Sensor Reads" line="5">
<kw name="No Operation" owner="BuiltIn">
<doc>Does absolutely nothing.</doc>
<status status="PASS" start="2027-01-04T18:10:16.309532" elapsed="0.000308"/>
</kw>
<tag>FAIL-3</tag>
<status status="PASS" start="2027-01-04T18:10:16.309099" elapsed="0.000869"/>
</test>
<kw name="Fail" owner="BuiltIn" type="TEARDOWN">
<msg time="2027-01-04T18:10:16.310657" level="FAIL">AssertionError</msg>
<doc>Fails the test or task with the given message and optionally alters its tags.</doc>
<status status="FAIL" start="2027-01-04T18:10:16.310343" elapsed="0.000434">AssertionError</status>
</kw>
<status status="FAIL" start="2027-01-04T18:10:16.297226" elapsed="0.013615">Suite teardown failed:
AssertionError</status>
</suite>
<status status="FAIL" start="2027-01-04T18:10:16.275236" elapsed="0.036083"/>
</suite>
<status status="FAIL" start="2027-01-04T18:10:16.091942" elapsed="0.219789"/>
</suite>
<statistics>
<total>
<stat pass="2" fail="3" skip="1">All Tests</stat>
</total>
<tag>
<stat pass="0" fail="1" skip="0">FAIL-2</stat>
<stat pass="0" fail="1" skip="0">FAIL-3</stat>
<stat pass="1" fail="0" skip="0">PASS-1</stat>
<stat pass="1" fail="0" skip="0">PASS-2</stat>
<stat pass="0" fail="0" skip="1">SKIP-1</stat>
</tag>
<suite>
<stat name="Tests" id="s1" pass="2" fail="3" skip="1">Tests</stat>
<stat name="Pump Control" id="s1-s1" pass="2" fail="1" skip="1">Tests.Pump Control</stat>
<stat name="Cooling" id="s1-s2" pass="0" fail="2" skip="0">Tests.Cooling</stat>
<stat name="Fan" id="s1-s2-s1" pass="0" fail="1" skip="0">Tests.Cooling.Fan</stat>
<stat name="Sensor" id="s1-s2-s2" pass="0" fail="1" skip="0">Tests.Cooling.Sensor</stat>
</suite>
</statistics>
<errors>
</errors>
</robot>
