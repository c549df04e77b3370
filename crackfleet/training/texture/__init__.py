"""training/texture."""
