"""The texture model calls a small image cracked or not, by LBP words, Apriori and MobileNetV3."""
