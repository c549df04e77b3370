"""Finds the same surface, and the same crack, in another photo."""
