"""From files to raw tables, and images."""
