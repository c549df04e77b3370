"""Finds and measures cracks in archives of bridge inspection photos."""

__version__ = "0.1.0"
