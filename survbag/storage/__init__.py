"""Saved models: JSON and arrays in a zip file, from which no code is ever run."""

from survbag.storage.archive import Saveable, load

__all__ = ["Saveable", "load"]
