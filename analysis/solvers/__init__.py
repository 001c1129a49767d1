"""Solvers that fit many logistic regressions on one activation matrix.

As in the paper, the "selector" is the L1-penalised regression that picks neurons, and the
"evaluator" is the L2-penalised one that measures accuracy. A "fit" is one regression on one
training set.
"""
