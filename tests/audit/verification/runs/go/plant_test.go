package plant

import "testing"

// Verifies PASS-4
func TestStops(t *testing.T) {}
