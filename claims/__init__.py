"""One test per claim, in a folder per study."""
