"""The analyses of the BERT paper."""
