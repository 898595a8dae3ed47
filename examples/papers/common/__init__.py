"""What the papers' scripts share with each other, and with tests/benchmarks."""
