"""This package makes what people look at: the report's pages, overlays and exports."""
