"""Regression trees on arrays: growing, pruning, traversal and prediction intervals."""
