"""Reports for people: text, plots and HTML."""
