"""From pixels to measured cracks."""
