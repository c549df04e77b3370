# The second round, in which the first round's model labels the photos that have no mask.
train_segmenter:
  epochs: 18
  steps_per_epoch: 3000
  batch_size: 12
  fine_tuning_share: 0.3
  overlays: 6000
  seed: 1
