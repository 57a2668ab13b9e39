"""What people accepted, rejected and waived."""
