"""This package finds the cracks in a photo and measures them."""
