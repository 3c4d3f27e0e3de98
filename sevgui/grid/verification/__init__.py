"""The network that a study keeps, and the simulation of chosen states and contingencies on it."""
