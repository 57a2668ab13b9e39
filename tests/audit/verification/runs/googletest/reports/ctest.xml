<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="(empty)"
	tests="12"
	failures="3"
	disabled="1"
	skipped="1"
	hostname="ci"
	time="0"
	timestamp="2027-01-04T18:10:52"
	>
	<testcase name="Motor.Starts" classname="Motor.Starts" time="0.00787777" status="run">
		<system-out>Running main() from ./googletest/src/gtest_main.cc
Note: Google Test filter = Motor.Starts
[==========] Running 1 test from 1 test suite.
[----------] Global test environment set-up.
[----------] 1 test from Motor
[ RUN      ] Motor.Starts
[       OK ] Motor.Starts (0 ms)
[----------] 1 test from Motor (0 ms total)

[----------] Global test environment tear-down
[==========] 1 test from 1 test suite ran. (0 ms total)
[  PASSED  ] 1 test.
</system-out>
	</testcase>
	<testcase name="Motor.Stops" classname="Motor.Stops" time="0.00883996" status="fail">
		<failure message=""/>
		<system-out>Running main() from ./googletest/src/gtest_main.cc
Note: Google Test filter = Motor.Stops
[==========] Running 1 test from 1 test suite.
[----------] Global test environment set-up.
[----------] 1 test from Motor
[ RUN      ] Motor.Stops
/builds/googletest/tests/motor_test.cc:9: Failure
Failed
[  FAILED  ] Motor.Stops (0 ms)
[----------] 1 test from Motor (0 ms total)

[----------] Global test environment tear-down
[==========] 1 test from 1 test suite ran. (0 ms total)
[  PASSED  ] 0 tests.
[  FAILED  ] 1 test, listed below:
[  FAILED  ] Motor.Stops

 1 FAILED TEST
</system-out>
	</testcase>
	<testcase name="Motor.Reverses" classname="Motor.Reverses" time="0" status="disabled">
		<system-out>Disabled</system-out>
	</testcase>
	<testcase name="Motor.Brakes" classname="Motor.Brakes" time="0.00621294" status="notrun">
		<skipped message="SKIP_REGULAR_EXPRESSION_MATCHED"/>
		<system-out>Running main() from ./googletest/src/gtest_main.cc
Note: Google Test filter = Motor.Brakes
[==========] Running 1 test from 1 test suite.
[----------] Global test environment set-up.
[----------] 1 test from Motor
[ RUN      ] Motor.Brakes
/builds/googletest/tests/motor_test.cc:15: Skipped

[  SKIPPED ] Motor.Brakes (0 ms)
[----------] 1 test from Motor (0 ms total)

[----------] Global test environment tear-down
[==========] 1 test from 1 test suite ran. (1 ms total)
[  PASSED  ] 0 tests.
[  SKIPPED ] 1 test, listed below:
[  SKIPPED ] Motor.Brakes
</system-out>
	</testcase>
	<testcase name="Counter.Starts&lt;int&gt;" classname="Counter.Starts&lt;int&gt;" time="0.00943568" status="run">
		<system-out>Running main() from ./googletest/src/gtest_main.cc
Note: Google Test filter = Counter/0.Starts
[==========] Running 1 test from 1 test suite.
[----------] Global test environment set-up.
[----------] 1 test from Counter/0, where TypeParam = int
[ RUN      ] Counter/0.Starts
[       OK ] Counter/0.Starts (0 ms)
[----------] 1 test from Counter/0 (0 ms total)

[----------] Global test environment tear-down
[==========] 1 test from 1 test suite ran. (0 ms total)
[  PASSED  ] 1 test.
</system-out>
	</testcase>
	<testcase name="Counter.Starts&lt;long&gt;" classname="Counter.Starts&lt;long&gt;" time="0.0201945" status="run">
		<system-out>Running main() from ./googletest/src/gtest_main.cc
Note: Google Test filter = Counter/1.Starts
[==========] Running 1 test from 1 test suite.
[----------] Global test environment set-up.
[----------] 1 test from Counter/1, where TypeParam = long
[ RUN      ] Counter/1.Starts
[       OK ] Counter/1.Starts (0 ms)
[----------] 1 test from Counter/1 (0 ms total)

[----------] Global test environment tear-down
[==========] 1 test from 1 test suite ran. (0 ms total)
[  PASSED  ] 1 test.
</system-out>
	</testcase>
	<testcase name="Fan.Starts" classname="Fan.Starts" time="0.00359999" status="fail">
		<failure message=""/>
		<system-out>Running main() from ./googletest/src/gtest_main.cc
Note: Google Test filter = Fan.Starts
[==========] Running 1 test from 1 test suite.
[----------] Global test environment set-up.
[----------] 1 test from Fan
[ RUN      ] Fan.Starts
/builds/googletest/tests/fan_test.cc:6: Failure
Failed
[  FAILED  ] Fan.Starts (0 ms)
[----------] 1 test from Fan (0 ms total)

[----------] Global test environment tear-down
[==========] 1 test from 1 test suite ran. (0 ms total)
[  PASSED  ] 0 tests.
[  FAILED  ] 1 test, listed below:
[  FAILED  ] Fan.Starts

 1 FAILED TEST
</system-out>
	</testcase>
	<testcase name="Fan.Stops" classname="Fan.Stops" time="0.0187485" status="run">
		<system-out>Running main() from ./googletest/src/gtest_main.cc
Note: Google Test filter = Fan.Stops
[==========] Running 1 test from 1 test suite.
[----------] Global test environment set-up.
[----------] 1 test from Fan
[ RUN      ] Fan.Stops
[       OK ] Fan.Stops (0 ms)
[----------] 1 test from Fan (0 ms total)

[----------] Global test environment tear-down
[==========] 1 test from 1 test suite ran. (3 ms total)
[  PASSED  ] 1 test.
</system-out>
	</testcase>
	<testcase name="Steps/Speed.IsHeld/1" classname="Steps/Speed.IsHeld/1" time="0.00790829" status="run">
		<system-out>Running main() from ./googletest/src/gtest_main.cc
Note: Google Test filter = Steps/Speed.IsHeld/0
[==========] Running 1 test from 1 test suite.
[----------] Global test environment set-up.
[----------] 1 test from Steps/Speed
[ RUN      ] Steps/Speed.IsHeld/0
[       OK ] Steps/Speed.IsHeld/0 (0 ms)
[----------] 1 test from Steps/Speed (0 ms total)

[----------] Global test environment tear-down
[==========] 1 test from 1 test suite ran. (2 ms total)
[  PASSED  ] 1 test.
</system-out>
	</testcase>
	<testcase name="Steps/Speed.IsHeld/2" classname="Steps/Speed.IsHeld/2" time="0.0117447" status="run">
		<system-out>Running main() from ./googletest/src/gtest_main.cc
Note: Google Test filter = Steps/Speed.IsHeld/1
[==========] Running 1 test from 1 test suite.
[----------] Global test environment set-up.
[----------] 1 test from Steps/Speed
[ RUN      ] Steps/Speed.IsHeld/1
[       OK ] Steps/Speed.IsHeld/1 (0 ms)
[----------] 1 test from Steps/Speed (0 ms total)

[----------] Global test environment tear-down
[==========] 1 test from 1 test suite ran. (5 ms total)
[  PASSED  ] 1 test.
</system-out>
	</testcase>
	<testcase name="Steps/Speed.IsLow/1" classname="Steps/Speed.IsLow/1" time="0.0138498" status="run">
		<system-out>Running main() from ./googletest/src/gtest_main.cc
Note: Google Test filter = Steps/Speed.IsLow/0
[==========] Running 1 test from 1 test suite.
[----------] Global test environment set-up.
[----------] 1 test from Steps/Speed
[ RUN      ] Steps/Speed.IsLow/0
[       OK ] Steps/Speed.IsLow/0 (0 ms)
[----------] 1 test from Steps/Speed (0 ms total)

[----------] Global test environment tear-down
[==========] 1 test from 1 test suite ran. (8 ms total)
[  PASSED  ] 1 test.
</system-out>
	</testcase>
	<testcase name="Steps/Speed.IsLow/2" classname="Steps/Speed.IsLow/2" time="0.0082951" status="fail">
		<failure message=""/>
		<system-out>Running main() from ./googletest/src/gtest_main.cc
Note: Google Test filter = Steps/Speed.IsLow/1
[==========] Running 1 test from 1 test suite.
[----------] Global test environment set-up.
[----------] 1 test from Steps/Speed
[ RUN      ] Steps/Speed.IsLow/1
/builds/googletest/tests/motor_test.cc:23: Failure
Expected: (GetParam()) &lt; (2), actual: 2 vs 2
[  FAILED  ] Steps/Speed.IsLow/1, where GetParam() = 2 (0 ms)
[----------] 1 test from Steps/Speed (0 ms total)

[----------] Global test environment tear-down
[==========] 1 test from 1 test suite ran. (0 ms total)
[  PASSED  ] 0 tests.
[  FAILED  ] 1 test, listed below:
[  FAILED  ] Steps/Speed.IsLow/1, where GetParam() = 2

 1 FAILED TEST
</system-out>
	</testcase>
</testsuite>
