"""Support vector machines with an evolved kernel or evolved settings."""
