"""The science: arrays in, frozen dataclasses out. No pytest, no files and no models."""
