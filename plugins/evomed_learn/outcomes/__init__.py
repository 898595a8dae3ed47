"""The kinds of target, each with its checks, loss, link and metrics."""
