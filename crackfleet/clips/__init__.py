"""Follows each crack of a clip through its frames, and measures it."""
