"""Carries out a run of `score`: plans it, observes the files, publishes and logs."""
