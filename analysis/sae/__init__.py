"""The analyses of the post on whether sparse autoencoder (SAE) features follow meaning or form.

A "topic" is a subject, and a "form" is a way of writing it. A "set" is one item of a topic written
in each of its forms, and a "group" is all texts of one topic in one form. A "specialist" is a
feature that fires on a group and rarely on other topics. H1 to H3 are the post's hypotheses.
"""
