"""Knowing the same concrete, and the same crack, in another view."""
