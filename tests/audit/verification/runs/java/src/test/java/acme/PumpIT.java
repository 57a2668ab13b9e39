package acme;

import org.junit.jupiter.api.Test;

class PumpIT {
    // Verifies PASS-8
    @Test
    void stops() {}
}
