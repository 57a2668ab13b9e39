<?xml version="1.0" encoding="UTF-8" ?>
<testsuites name="vitest tests" tests="13" failures="3" errors="0" time="0.038635251">
    <testsuite name="tests/fan.test.js" timestamp="2027-01-04T18:10:22.546Z" hostname="ci" tests="1" failures="1" errors="0" skipped="0" time="0.013404112">
        <testcase classname="tests/fan.test.js" name="Fan &gt; starts" time="0.009592503">
            <failure message="stuck" type="Error">
Error: stuck
 ❯ tests/fan.test.js:3:30
            </failure>
        </testcase>
    </testsuite>
    <testsuite name="tests/pump.test.js" timestamp="2027-01-04T18:10:22.586Z" hostname="ci" tests="12" failures="2" errors="0" skipped="1" time="0.025231139">
        <testcase classname="tests/pump.test.js" name="Pump &gt; starts" time="0.000893684">
        </testcase>
        <testcase classname="tests/pump.test.js" name="Pump &gt; starts again" time="0.013177025">
            <failure message="stuck" type="Error">
Error: stuck
 ❯ tests/pump.test.js:6:36
            </failure>
        </testcase>
        <testcase classname="tests/pump.test.js" name="Pump &gt; drains" time="0">
            <skipped/>
        </testcase>
        <testcase classname="tests/pump.test.js" name="Pump &gt; gives 1 ml" time="0.000188673">
        </testcase>
        <testcase classname="tests/pump.test.js" name="Pump &gt; gives 2 ml" time="0.0000801">
        </testcase>
        <testcase classname="tests/pump.test.js" name="Pump &gt; limits the rate to 1" time="0.000642884">
        </testcase>
        <testcase classname="tests/pump.test.js" name="Pump &gt; limits the rate to 2" time="0.008114295">
            <failure message="expected 2 to be 1 // Object.is equality" type="AssertionError">
AssertionError: expected 2 to be 1 // Object.is equality

- Expected
+ Received

- 1
+ 2

 ❯ tests/pump.test.js:16:18
            </failure>
        </testcase>
        <testcase classname="tests/pump.test.js" name="Pump &gt; when dry &gt; starts again" time="0.000132227">
        </testcase>
        <testcase classname="tests/pump.test.js" name="Pump &gt; when dry &gt; doesn&apos;t leak (v1.2)" time="0.000083846">
        </testcase>
        <testcase classname="tests/pump.test.js" name="the left valve &gt; opens" time="0.0001815">
        </testcase>
        <testcase classname="tests/pump.test.js" name="the right valve &gt; opens" time="0.000257963">
        </testcase>
        <testcase classname="tests/pump.test.js" name="boots" time="0.00009044">
        </testcase>
    </testsuite>
</testsuites>
