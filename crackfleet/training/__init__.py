"""Labelled data, the training loop and metrics."""
