"""The tree diagram, drawn with QPainter."""
