"""The fusion model rates windows of frames with patch graphs, three branches and a head."""
