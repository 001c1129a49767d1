"""Solvers for many logistic regressions on one matrix."""
