"""Point scores: a few conditions, each worth a small whole number."""
