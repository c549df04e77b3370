"""This package runs the work on Ray Data and Ray Train. No other package imports Ray."""
