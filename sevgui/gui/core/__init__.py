"""The workspace, background jobs, the refresh scheduler, autosave and preferences."""
