package valve

import "testing"

// Verifies FAIL-4
func TestOpens(t *testing.T) { doesNotCompile() }
