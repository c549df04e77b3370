# The texture method as published. `words` may also be 50, 200 or 300.
train_texture:
  inputs: words
  words: 100
  min_support: 0.9
  frozen_stages: 0
  copies: 1
  epochs: 20
  batch_size: 128
  learning_rate: 0.001
