"""LBP visual words, Apriori and MobileNetV3: cracked or not, for a whole small image."""
