"""The Limits tab: deriving, reading, editing and exporting operating limits."""
