"""Public data sets and simulators."""

from survbag.datasets.loaders import load_dlbcl, load_survset
from survbag.datasets.simulators import simulate_harden_kropko, simulate_sinisi, simulate_survival

__all__ = [
    "load_dlbcl",
    "load_survset",
    "simulate_harden_kropko",
    "simulate_sinisi",
    "simulate_survival",
]
