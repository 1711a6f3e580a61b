"""The Deletion/Substitution/Addition search, and the selection of its limits."""
