"""The saved preprocessing pipeline: import plan, pivot, computed columns and filters."""
