"""Diagnostics of one model."""
