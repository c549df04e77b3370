"""Generated surfaces, cracks, look-alikes and fleets."""
