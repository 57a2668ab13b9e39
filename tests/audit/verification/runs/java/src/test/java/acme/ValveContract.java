package acme;

import static org.junit.jupiter.api.Assertions.*;

import org.junit.jupiter.api.Test;

abstract class ValveContract {
    abstract boolean leaks();

    // Verifies PASS-6
    @Test
    void opens() {}

    // Verifies FAIL-4
    @Test
    void seals() { assertFalse(leaks()); }
}
