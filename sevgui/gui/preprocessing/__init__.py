"""Column roles, computed columns, filters and reshaping."""
