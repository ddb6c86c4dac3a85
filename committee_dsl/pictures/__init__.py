"""Plots and the HTML report. Matplotlib is imported only when a picture is drawn."""
