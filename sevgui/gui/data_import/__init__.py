"""Importing tables, updating a study with new data, and the Data tab."""
