"""Tables: column names and units, column roles, sampling and writing."""
