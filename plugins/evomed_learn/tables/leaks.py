"""Where the manual of version 0.1 has `find_leaks`."""

from evomed_learn.checks.leakage import find_leaks as find_leaks
