"""A selection scheme, a fitness and a formula primitive for evomed."""
