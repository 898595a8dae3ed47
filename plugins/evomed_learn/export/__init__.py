"""Formula models in other languages."""
