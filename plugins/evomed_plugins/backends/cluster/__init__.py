"""A pool of SCOOP workers on this and other hosts, started by a launcher of our own."""
