"""The analyses of the paper on BERT neurons that detect machine-written text.

A "generator" is a language model that wrote some of the texts. A "source" is a human text together
with the machine texts that were made from it. `cells` defines the other terms.
"""
