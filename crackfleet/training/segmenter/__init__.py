"""This package prepares the segmenter's data, and trains and evaluates it."""
