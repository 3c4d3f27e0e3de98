"""Training and refining trees."""
