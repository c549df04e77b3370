"""The fusion model's training data, training and evaluation."""
