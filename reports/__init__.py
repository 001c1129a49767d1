"""Committed reference reports, which are the default baselines."""

BASELINES = ("bundled", "raid-sample")
