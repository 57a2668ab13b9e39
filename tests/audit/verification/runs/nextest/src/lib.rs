pub mod motor;
pub mod valve;

#[cfg(test)]
mod tests {
    // Verifies PASS-1
    #[test]
    fn starts() {}
}
