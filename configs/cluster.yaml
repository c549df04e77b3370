# For a machine that is part of a running Ray cluster.
cluster:
  address: auto
  workers_per_gpu: 6
