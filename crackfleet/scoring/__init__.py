"""One run of `score`: plan it, observe the files, update each bridge, publish and log."""
