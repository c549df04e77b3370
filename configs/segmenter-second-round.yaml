# The second round, in which the first round's model labels the photos that have no mask.
train_segmenter:
  epochs: 25
  steps_per_epoch: 2000
  fine_tuning_share: 0.5
  overlays: 6000
  seed: 1
