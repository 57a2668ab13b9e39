<testsuite name="Mocha Tests" tests="8" failures="0" errors="3" skipped="-1" timestamp="Mon, 04 Jan 2027 18:10:24 GMT" time="0.009">
<testcase classname="" name="boots" file="/builds/mocha/test/pump.js" time="0.001"/>
<testcase classname="Fan" name="starts" file="/builds/mocha/test/fan.js" time="0"><failure>stuck
Error: stuck
</failure></testcase>
<testcase classname="Pump" name="starts" file="/builds/mocha/test/pump.js" time="0"/>
<testcase classname="Pump" name="starts again" file="/builds/mocha/test/pump.js" time="0"><failure>Failed
AssertionError [ERR_ASSERTION]: Failed
</failure></testcase>
<testcase classname="Pump" name="gives 1 ml" file="/builds/mocha/test/pump.js" time="0"/>
<testcase classname="Pump" name="gives 2 ml" file="/builds/mocha/test/pump.js" time="0"/>
<testcase classname="Pump #drain()" name="starts again" file="/builds/mocha/test/pump.js" time="0"/>
<testcase classname="Sensor" name="reads" file="/builds/mocha/test/pump.js" time="0"/>
<testcase classname="Sensor" name="&#x22;after all&#x22; hook for &#x22;reads&#x22;" file="/builds/mocha/test/pump.js" time="0"><failure>Failed
AssertionError [ERR_ASSERTION]: Failed
</failure></testcase>
</testsuite>
