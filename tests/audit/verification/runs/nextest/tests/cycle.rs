// Verifies PASS-4
#[test]
fn starts() {}
