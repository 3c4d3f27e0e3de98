"""Readers of contingency lists, subsystem files and monitored element files."""
