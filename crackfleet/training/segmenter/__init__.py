"""training/segmenter."""
