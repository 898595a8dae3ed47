"""What only the evaluation of a time to an event has."""
