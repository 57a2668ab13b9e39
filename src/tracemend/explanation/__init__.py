"""What the artifacts' words can tell, and why some links cannot be found from them."""
