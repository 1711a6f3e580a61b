"""Public data sets and simulators."""

from survbag.datasets.loaders import load_dlbcl, load_survset

__all__ = ["load_dlbcl", "load_survset"]
