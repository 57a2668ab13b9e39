package acme;

import static org.junit.jupiter.api.Assertions.*;

import java.util.stream.Stream;
import org.junit.jupiter.api.*;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PumpTest {
    // Verifies PASS-1
    @Test
    void starts() {}

    // Verifies FAIL-1
    @Test
    void stops() { fail(); }

    // Verifies SKIP-1
    @Disabled
    @Test
    void drains() {}

    // Verifies PASS-2
    @ParameterizedTest
    @ValueSource(ints = {1, 2})
    void doses(int amount) {}

    // Verifies FAIL-2
    @ParameterizedTest
    @ValueSource(ints = {3, 4})
    void limits(int amount) { assertEquals(3, amount); }

    // Verifies PASS-3
    @Test
    @DisplayName("primes the line (twice)")
    void primes() {}

    // Verifies PASS-4
    @Test
    void logs(TestInfo info) {}

    @Nested
    @DisplayName("when it is dry")
    class WhenDry {
        // Verifies FAIL-3
        @Test
        void starts() { fail(); }

        // Verifies PASS-5
        @Test
        void stops() {}
    }
}
