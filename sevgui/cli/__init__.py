"""The command line: argument parsing and printing. The work is done in `workflows`."""
