"""This package prepares the fusion model's data, and trains and evaluates it."""
