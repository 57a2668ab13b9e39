#[cfg(test)]
mod tests {
    // Verifies PASS-3
    #[test]
    fn starts() {}
}
