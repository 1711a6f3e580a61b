"""The prior of the proper Bayesian bootstrap: how it is fitted, drawn from and mixed in."""
