"""Find the functions, classes and test cases in source code."""
