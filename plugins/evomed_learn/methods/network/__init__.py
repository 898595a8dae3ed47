"""Neural networks designed by GP."""
