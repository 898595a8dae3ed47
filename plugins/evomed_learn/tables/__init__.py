"""From a file or a DataFrame to numbers that a search can use."""
