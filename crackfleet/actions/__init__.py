"""Whole steps as plain functions, with no Ray in them."""
