"""The fit: its stages, their schedule and the checked result."""
