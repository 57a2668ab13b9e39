"""The default model: features of a pair, scored in two stages by small pre-trained networks."""
