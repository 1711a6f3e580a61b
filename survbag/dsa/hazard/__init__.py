"""The log hazard as a loss of the search: periods, a ridge start, and a working response."""
