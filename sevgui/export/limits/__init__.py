"""Export of operating limits: the guide, the workbook, the linear constraints and the Python module."""
