# Leaves most of the machine for other work, and rates reinforced concrete by an agency's own limits.
cluster:
  workers: 2
limits:
  reinforced: {medium_from_mm: 0.3, macro_above_mm: 1.0}
