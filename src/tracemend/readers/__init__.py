"""Read repositories, files and live trackers into tables of artifacts."""
