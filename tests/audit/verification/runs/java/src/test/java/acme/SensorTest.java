package acme;

import org.junit.jupiter.api.*;

class SensorTest {
    @BeforeAll
    static void connect() { throw new IllegalStateException(); }

    // Verifies FAIL-6
    @Test
    void reads() {}
}
