#include <gtest/gtest.h>

namespace acme {

// Verifies PASS-1
TEST(Motor, Starts) {}

// Verifies FAIL-1
TEST(Motor, Stops) { FAIL(); }

// Verifies SKIP-1
TEST(Motor, DISABLED_Reverses) {}

// Verifies SKIP-2
TEST(Motor, Brakes) { GTEST_SKIP(); }

class Speed : public testing::TestWithParam<int> {};

// Verifies PASS-2
TEST_P(Speed, IsHeld) {}

// Verifies FAIL-2
TEST_P(Speed, IsLow) { EXPECT_LT(GetParam(), 2); }

INSTANTIATE_TEST_SUITE_P(Steps, Speed, testing::Values(1, 2));

template <typename T> class Counter : public testing::Test {};
using Widths = testing::Types<int, long>;
TYPED_TEST_SUITE(Counter, Widths);

// Verifies PASS-3
TYPED_TEST(Counter, Starts) {}

}  // namespace acme
