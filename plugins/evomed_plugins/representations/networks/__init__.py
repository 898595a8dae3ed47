"""Neural networks as trees that place inputs and neurons beside or before one another."""
