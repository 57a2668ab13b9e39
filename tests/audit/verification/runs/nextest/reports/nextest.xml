<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="nextest-run" tests="7" failures="2" errors="0" uuid="8a36b664-f7c7-4350-9911-028ceb7ce336" timestamp="2027-01-04T18:11:03.672+00:00" time="0.949">
    <testsuite name="pump-control" tests="5" disabled="0" errors="0" failures="1">
        <testcase name="motor::tests::passes_at_the_second_try" classname="pump-control" timestamp="2027-01-04T18:11:03.943+00:00" time="0.017">
            <flakyFailure timestamp="2027-01-04T18:11:03.673+00:00" time="0.262" message="thread &apos;motor::tests::passes_at_the_second_try&apos; (22669) panicked at src/motor.rs:26:9" type="test failure with exit code 101">thread &apos;motor::tests::passes_at_the_second_try&apos; (22669) panicked at src/motor.rs:26:9:
assertion `left == right` failed
  left: &quot;1&quot;
 right: &quot;2&quot;
stack backtrace:
note: Some details are omitted, run with `RUST_BACKTRACE=full` for a verbose backtrace.
                <system-out>
running 1 test
test motor::tests::passes_at_the_second_try ... FAILED

failures:

failures:
    motor::tests::passes_at_the_second_try

test result: FAILED. 0 passed; 1 failed; 0 ignored; 0 measured; 5 filtered out; finished in 0.25s

</system-out>
                <system-err>
thread &apos;motor::tests::passes_at_the_second_try&apos; (22669) panicked at src/motor.rs:26:9:
assertion `left == right` failed
  left: &quot;1&quot;
 right: &quot;2&quot;
stack backtrace:
note: Some details are omitted, run with `RUST_BACKTRACE=full` for a verbose backtrace.
</system-err>
            </flakyFailure>
        </testcase>
        <testcase name="motor::tests::refuses_overload" classname="pump-control" timestamp="2027-01-04T18:11:03.673+00:00" time="0.376">
        </testcase>
        <testcase name="tests::starts" classname="pump-control" timestamp="2027-01-04T18:11:04.049+00:00" time="0.019">
        </testcase>
        <testcase name="valve::tests::starts" classname="pump-control" timestamp="2027-01-04T18:11:04.069+00:00" time="0.029">
        </testcase>
        <testcase name="motor::tests::starts" classname="pump-control" timestamp="2027-01-04T18:11:03.960+00:00" time="0.326">
            <failure message="thread &apos;motor::tests::starts&apos; (22687) panicked at src/motor.rs:8:9" type="test failure with exit code 101">thread &apos;motor::tests::starts&apos; (22687) panicked at src/motor.rs:8:9:
explicit panic
stack backtrace:
note: Some details are omitted, run with `RUST_BACKTRACE=full` for a verbose backtrace.</failure>
            <rerunFailure timestamp="2027-01-04T18:11:04.287+00:00" time="0.290" message="thread &apos;motor::tests::starts&apos; (22720) panicked at src/motor.rs:8:9" type="test failure with exit code 101">thread &apos;motor::tests::starts&apos; (22720) panicked at src/motor.rs:8:9:
explicit panic
stack backtrace:
note: Some details are omitted, run with `RUST_BACKTRACE=full` for a verbose backtrace.
                <system-out>
running 1 test
test motor::tests::starts ... FAILED

failures:

failures:
    motor::tests::starts

test result: FAILED. 0 passed; 1 failed; 0 ignored; 0 measured; 5 filtered out; finished in 0.26s

</system-out>
                <system-err>
thread &apos;motor::tests::starts&apos; (22720) panicked at src/motor.rs:8:9:
explicit panic
stack backtrace:
note: Some details are omitted, run with `RUST_BACKTRACE=full` for a verbose backtrace.
</system-err>
            </rerunFailure>
            <system-out>
running 1 test
test motor::tests::starts ... FAILED

failures:

failures:
    motor::tests::starts

test result: FAILED. 0 passed; 1 failed; 0 ignored; 0 measured; 5 filtered out; finished in 0.29s

</system-out>
            <system-err>
thread &apos;motor::tests::starts&apos; (22687) panicked at src/motor.rs:8:9:
explicit panic
stack backtrace:
note: Some details are omitted, run with `RUST_BACKTRACE=full` for a verbose backtrace.
</system-err>
        </testcase>
    </testsuite>
    <testsuite name="pump-control::cycle" tests="1" disabled="0" errors="0" failures="0">
        <testcase name="starts" classname="pump-control::cycle" timestamp="2027-01-04T18:11:04.098+00:00" time="0.026">
        </testcase>
    </testsuite>
    <testsuite name="pump-control::stress" tests="1" disabled="0" errors="0" failures="1">
        <testcase name="starts" classname="pump-control::stress" timestamp="2027-01-04T18:11:04.125+00:00" time="0.325">
            <failure message="thread &apos;starts&apos; (22714) panicked at tests/stress.rs:4:5" type="test failure with exit code 101">thread &apos;starts&apos; (22714) panicked at tests/stress.rs:4:5:
explicit panic
stack backtrace:
note: Some details are omitted, run with `RUST_BACKTRACE=full` for a verbose backtrace.</failure>
            <rerunFailure timestamp="2027-01-04T18:11:04.450+00:00" time="0.166" message="thread &apos;starts&apos; (22725) panicked at tests/stress.rs:4:5" type="test failure with exit code 101">thread &apos;starts&apos; (22725) panicked at tests/stress.rs:4:5:
explicit panic
stack backtrace:
note: Some details are omitted, run with `RUST_BACKTRACE=full` for a verbose backtrace.
                <system-out>
running 1 test
test starts ... FAILED

failures:

failures:
    starts

test result: FAILED. 0 passed; 1 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.16s

</system-out>
                <system-err>
thread &apos;starts&apos; (22725) panicked at tests/stress.rs:4:5:
explicit panic
stack backtrace:
note: Some details are omitted, run with `RUST_BACKTRACE=full` for a verbose backtrace.
</system-err>
            </rerunFailure>
            <system-out>
running 1 test
test starts ... FAILED

failures:

failures:
    starts

test result: FAILED. 0 passed; 1 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.30s

</system-out>
            <system-err>
thread &apos;starts&apos; (22714) panicked at tests/stress.rs:4:5:
explicit panic
stack backtrace:
note: Some details are omitted, run with `RUST_BACKTRACE=full` for a verbose backtrace.
</system-err>
        </testcase>
    </testsuite>
</testsuites>
