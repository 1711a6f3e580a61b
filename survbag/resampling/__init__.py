"""Bootstraps and cross-validation folds."""
