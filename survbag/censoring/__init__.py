"""Models of censoring, and the weights that make up for it."""
