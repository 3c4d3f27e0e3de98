"""The example table and its description."""
