"""Censoring models, and the losses that they make observable."""
