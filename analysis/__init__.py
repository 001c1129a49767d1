"""The statistics behind the claims: arrays in, frozen dataclasses out.

Nothing here imports pytest, reads a file or runs a model. `probing` and `intervals` are the public
API. `neurons` and `sae` hold the analyses of the two shipped studies, and `solvers` fits the
logistic regressions.

A "cell" is one fold of one seed of cross-validation. `neurons.cells` describes it.
"""
