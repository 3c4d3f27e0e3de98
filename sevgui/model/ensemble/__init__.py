"""The refined estimate: an ensemble that is stacked with the tree."""
