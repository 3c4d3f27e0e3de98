"""The manual ships in the package, so that Help works offline."""
