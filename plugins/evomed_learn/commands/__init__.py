"""The subcommands of `evomed` that work on tables and models."""
