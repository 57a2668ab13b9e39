"""Training and measurement on public projects. Each command takes a folder of clones."""
