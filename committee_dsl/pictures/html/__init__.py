"""The HTML report, and what notebooks show."""
