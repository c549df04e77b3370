"""This package generates surfaces, cracks, look-alikes, clips and fleets."""
