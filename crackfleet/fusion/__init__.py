"""The fusion model: windows of frames, patch graphs, three branches and a head."""
