*** Test Cases ***
Pump Starts
    [Tags]    PASS-1
    No Operation

Pump Stops
    [Documentation]    Verifies FAIL-1
    Fail

Pump Drains
    [Tags]    SKIP-1
    Skip

Doses Of 0.5 Ml Are Given
    [Tags]    PASS-2
    [Template]    Log
    one
    two
