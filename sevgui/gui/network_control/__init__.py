"""The window parts that change a state on the network of a study, and that extend a study."""
