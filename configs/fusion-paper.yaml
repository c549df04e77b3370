# The fusion model as published, sharded over a cluster's GPUs. docs/fusion.md gives its memory.
fusion:
  preset: paper
  recipe:
    fsdp: true
    batch_size: 2  # on each of 8 GPUs, for the paper's 16
cluster:
  train_workers: 8
