"""From a model to a file: report, workbook, image, text or Python module."""
