#include <gtest/gtest.h>

class Fan : public testing::Test {};

// Verifies FAIL-3
TEST_F(Fan, Starts) { FAIL(); }

// Verifies PASS-4
TEST_F(Fan, Stops) {}
