"""This package prepares the texture model's data, and trains and evaluates it."""
