"""Judges rules on labelled rows: held-out figures, the trade-off, comparing and monitoring."""
