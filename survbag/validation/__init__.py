"""Metrics, calibration and the comparison of whole procedures."""
