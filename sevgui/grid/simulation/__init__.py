"""Sampling of operating states and simulation of their contingencies."""
