*** Settings ***
Suite Teardown    Fail

*** Test Cases ***
Sensor Reads
    [Tags]    FAIL-3
    No Operation
