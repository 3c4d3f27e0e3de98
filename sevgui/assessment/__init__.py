"""Security criteria, verdicts, contingency ranking and remedial actions."""
