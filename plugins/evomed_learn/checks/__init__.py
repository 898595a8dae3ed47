"""What would make a model look better than it is: identifiers, repeated patients and leakage."""
