"""Measuring each crack of a clip through its frames."""
