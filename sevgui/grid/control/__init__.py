"""Changes to a solved state: edits, remedial actions, and saving the result as a case."""
