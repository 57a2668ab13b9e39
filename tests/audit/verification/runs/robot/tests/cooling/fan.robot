*** Test Cases ***
Pump Starts
    [Tags]    FAIL-2
    Fail
