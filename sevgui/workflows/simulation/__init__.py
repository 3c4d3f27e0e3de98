"""Use cases that set up and run a simulation of a network case."""
