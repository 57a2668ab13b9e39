"""Requirements, code and tests."""
