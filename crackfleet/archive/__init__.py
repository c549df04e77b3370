"""Reading an archive: its layout, photos, camera tags, sidecars and inventory."""
