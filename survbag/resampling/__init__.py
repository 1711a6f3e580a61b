"""Bootstraps, their priors, and cross-validation folds."""
