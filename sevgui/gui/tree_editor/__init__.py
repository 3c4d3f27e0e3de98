"""Viewing, resizing and editing a tree."""
