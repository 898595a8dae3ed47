"""An evaluation as one HTML page, which holds summaries and never a row."""
