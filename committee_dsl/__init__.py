"""Committee classifiers: a few hyperplanes that vote."""
