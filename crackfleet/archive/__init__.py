"""Reads an archive: its layout, photos, clips, camera tags, sidecars and inventory."""
