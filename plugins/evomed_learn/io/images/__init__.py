"""From image files to a table of texture features."""
