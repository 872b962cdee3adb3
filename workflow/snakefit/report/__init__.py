"""Figures, the HTML report and exports for papers."""
