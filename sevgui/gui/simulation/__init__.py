"""Creating a study from a network case."""
