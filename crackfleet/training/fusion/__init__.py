"""training/fusion."""
