"""Lowers a problem to a big-M program, and reads a solution back."""
