"""The public functions, one for each command. The command line only calls them."""
