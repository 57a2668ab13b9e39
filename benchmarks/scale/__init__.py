"""Time, memory and accuracy on synthetic projects as large as the largest real ones."""
