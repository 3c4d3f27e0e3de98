"""The .sevgui study file."""
