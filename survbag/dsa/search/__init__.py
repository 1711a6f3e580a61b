"""The compiled search for the best model of each size."""
