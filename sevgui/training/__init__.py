"""From a table to a model: partitioning, fitting, refinement and tree editing."""
