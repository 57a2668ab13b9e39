package acme;

// Verifies FAIL-5
class GateValveTest extends ValveContract {
    boolean leaks() { return true; }
}
