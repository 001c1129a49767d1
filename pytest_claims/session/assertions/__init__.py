"""Which assertions a claim ran, and which of them failed."""
