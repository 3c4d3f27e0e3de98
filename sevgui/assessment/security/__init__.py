"""Security criteria, the one-sided bounds and the verdicts that follow from them."""
