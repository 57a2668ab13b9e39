#include <catch2/catch_template_test_macros.hpp>
#include <catch2/catch_test_macros.hpp>

// Verifies PASS-1
TEST_CASE("The pump starts", "[pump]") { CHECK(true); }

// Verifies FAIL-1
TEST_CASE("The pump starts again") { CHECK(false); }

// Verifies SKIP-1
TEST_CASE("The pump drains") { SKIP(); }

// Verifies PASS-2
TEST_CASE("Doses are given in ml/h") {
    SECTION("small") { CHECK(true); }
    SECTION("large") { CHECK(true); }
}

// Verifies FAIL-2
SCENARIO("Air is found") {
    GIVEN("a bubble") {
        THEN("it stops") { CHECK(true); }
        THEN("it rings") { CHECK(false); }
    }
}

struct Rig {};

// Verifies PASS-3
TEST_CASE_METHOD(Rig, "The rig is ready") { CHECK(true); }

// Verifies PASS-4
TEMPLATE_TEST_CASE("Counters start at zero", "", int, long) { CHECK(TestType{} == 0); }
