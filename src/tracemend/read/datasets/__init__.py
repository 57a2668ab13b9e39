"""Research data sets, in the layouts in which their authors published them."""
