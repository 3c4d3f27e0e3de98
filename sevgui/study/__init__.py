"""The immutable study document and its assessment settings."""
