"""The compiled tree interpreter, its vectors and maths, threads and random streams."""
