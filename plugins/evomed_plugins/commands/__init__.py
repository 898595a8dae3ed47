"""The framework's subcommands of `evomed`."""
