"""The texture model's training data, training and evaluation."""
