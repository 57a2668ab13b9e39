package fan_test

import "testing"

// Verifies FAIL-3
func TestStarts(t *testing.T) { t.Fail() }

// Verifies PASS-3
func TestStops(t *testing.T) {}
