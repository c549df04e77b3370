"""Ray Data and Ray Train wiring. The only package that imports Ray."""
