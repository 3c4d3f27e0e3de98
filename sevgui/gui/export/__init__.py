"""Exporting reports and models."""
