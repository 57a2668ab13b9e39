// Verifies FAIL-2
#[test]
fn starts() {
    panic!();
}
