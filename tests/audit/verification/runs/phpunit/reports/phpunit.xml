<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="/builds/phpunit/tests" tests="7" assertions="6" errors="0" warnings="0" failures="1" skipped="1" time="0.010623">
    <testsuite name="Acme\Tests\FanTest" file="/builds/phpunit/tests/FanTest.php" tests="3" assertions="3" errors="0" warnings="0" failures="1" skipped="0" time="0.010090">
      <testcase name="testStarts" class="Acme\Tests\FanTest" classname="Acme.Tests.FanTest" file="/builds/phpunit/tests/FanTest.php" line="7" assertions="1" time="0.006107"/>
      <testsuite name="Acme\Tests\FanTest::testSpins" tests="2" assertions="2" errors="0" warnings="0" failures="1" skipped="0" time="0.003983">
        <testcase name="testSpins with data set #0" class="Acme\Tests\FanTest" classname="Acme.Tests.FanTest" file="/builds/phpunit/tests/FanTest.php" line="10" assertions="1" time="0.000241"/>
        <testcase name="testSpins with data set #1" class="Acme\Tests\FanTest" classname="Acme.Tests.FanTest" file="/builds/phpunit/tests/FanTest.php" line="10" assertions="1" time="0.003742">
          <failure type="PHPUnit\Framework\ExpectationFailedException">Acme\Tests\FanTest::testSpins with data set #1 (2)
Failed asserting that 2 is identical to 1.

/builds/phpunit/tests/FanTest.php:10</failure>
        </testcase>
      </testsuite>
    </testsuite>
    <testsuite name="Acme\Tests\PumpTest" file="/builds/phpunit/tests/PumpTest.php" tests="3" assertions="3" errors="0" warnings="0" failures="0" skipped="0" time="0.000285">
      <testcase name="testStarts" class="Acme\Tests\PumpTest" classname="Acme.Tests.PumpTest" file="/builds/phpunit/tests/PumpTest.php" line="7" assertions="1" time="0.000052"/>
      <testsuite name="Acme\Tests\PumpTest::testDoses" tests="2" assertions="2" errors="0" warnings="0" failures="0" skipped="0" time="0.000234">
        <testcase name="testDoses with data set #0" class="Acme\Tests\PumpTest" classname="Acme.Tests.PumpTest" file="/builds/phpunit/tests/PumpTest.php" line="10" assertions="1" time="0.000217"/>
        <testcase name="testDoses with data set &quot;large&quot;" class="Acme\Tests\PumpTest" classname="Acme.Tests.PumpTest" file="/builds/phpunit/tests/PumpTest.php" line="10" assertions="1" time="0.000016"/>
      </testsuite>
    </testsuite>
    <testsuite name="Acme\Tests\ValveTest" file="/builds/phpunit/tests/ValveTest.php" tests="1" assertions="0" errors="0" warnings="0" failures="0" skipped="1" time="0.000248">
      <testcase name="testOpens" class="Acme\Tests\ValveTest" classname="Acme.Tests.ValveTest" file="/builds/phpunit/tests/ValveTest.php" line="7" assertions="0" time="0.000248">
        <skipped/>
      </testcase>
    </testsuite>
  </testsuite>
</testsuites>
