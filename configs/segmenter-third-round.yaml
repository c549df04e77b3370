# The third round. Mixing in the second round's weights keeps its skill on hairlines.
train_segmenter:
  epochs: 18
  steps_per_epoch: 2000
  batch_size: 16
  learning_rate: 0.002
  fine_tuning_share: 1
  start_share: 0.2
  refit_judge: false
  overlays: 6000
  seed: 2
