"""The segmenter's training data, training and evaluation."""
