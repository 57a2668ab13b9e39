#include "unity.h"

void setUp(void) {}
void tearDown(void) {}

/* Verifies PASS-1 */
void test_starts(void) { TEST_ASSERT_TRUE(1); }

/* Verifies FAIL-1 */
void test_stops(void) { TEST_FAIL_MESSAGE("still running"); }

/* Verifies SKIP-1 */
void test_drains(void) { TEST_IGNORE(); }

/* Verifies NONE-1 */
void test_is_never_run(void) {}

int main(void) {
    UNITY_BEGIN();
    RUN_TEST(test_starts);
    RUN_TEST(test_stops);
    RUN_TEST(test_drains);
    return UNITY_END();
}
