"""The Attributes, Validation and Bands tabs."""
