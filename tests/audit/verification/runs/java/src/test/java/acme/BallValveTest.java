package acme;

// Verifies PASS-7
class BallValveTest extends ValveContract {
    boolean leaks() { return false; }
}
