"""The default model: evidence about a pair, weighed twice by a small pre-trained network."""
