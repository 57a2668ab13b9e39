"""Charts as SVG, to put in a page or to save as a file. They need no script and no network."""
