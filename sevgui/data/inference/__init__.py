"""Heuristics that propose what a table's columns and rows mean."""
