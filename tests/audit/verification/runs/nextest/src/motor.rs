pub fn start() {}

#[cfg(test)]
mod tests {
    // Verifies FAIL-1
    #[test]
    fn starts() {
        panic!();
    }

    // Verifies PASS-2
    #[test]
    #[should_panic]
    fn refuses_overload() {
        panic!();
    }

    // Verifies NONE-1
    #[test]
    #[ignore]
    fn reverses() {}

    // Verifies PASS-5
    #[test]
    fn passes_at_the_second_try() {
        assert_eq!(std::env::var("NEXTEST_ATTEMPT").unwrap(), "2");
    }
}
