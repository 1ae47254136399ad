"""`tune`: Bayesian optimisation of a classifier's settings."""
