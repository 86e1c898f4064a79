"""What the networks read and predict: features of a public position, and terminal payoffs."""
