"""Holds one short file for each command that needs no Ray. The others are in `pipelines`."""
