"""Each use case once, without widgets, for the window, the commands and the Python API."""
