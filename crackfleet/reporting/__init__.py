"""What people look at: the pages of the report, overlays and exports."""
