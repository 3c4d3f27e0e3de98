"""Security analysis of one solved state: loadings, voltages, transfer limits and severity indices."""
