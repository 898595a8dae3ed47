"""Trees that compute a number: their functions, and their forms outside the search."""
