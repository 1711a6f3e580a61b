"""The spline basis: a dictionary of terms, learnt once a fold and searched on cross-products."""
