"""Interfaces: named sums of branch flows."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Interface:
    """A sum of the active power that enters each of `branches`."""

    name: str
    branches: tuple[int, ...]
    is_reversed: tuple[bool, ...]
    """For each branch, whether it is metered at its to bus instead of its from bus."""
