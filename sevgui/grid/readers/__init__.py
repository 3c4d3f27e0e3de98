"""Readers that turn a network case file into a case."""
