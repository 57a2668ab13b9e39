package pump

import "testing"

// Verifies PASS-1
func TestStarts(t *testing.T) {}

// Verifies FAIL-1
func TestStops(t *testing.T) { t.Fail() }

// Verifies SKIP-1
func TestDrains(t *testing.T) { t.Skip() }

// Verifies PASS-2
func TestDoses(t *testing.T) {
	t.Run("small dose", func(t *testing.T) {})
	t.Run("TestStops", func(t *testing.T) {})
}

// Verifies FAIL-2
func TestLimits(t *testing.T) {
	t.Run("low", func(t *testing.T) {})
	t.Run("high", func(t *testing.T) { t.Fail() })
}
