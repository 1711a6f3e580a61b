"""Public data sets and simulators."""
