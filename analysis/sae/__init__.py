"""The analyses of the SAE post."""
