"""Three measures of length, and cutting machine texts so that none tells them from human ones."""

import numpy as np
from sklearn.metrics import roc_auc_score
from tokenizers import Tokenizer

BERT = Tokenizer.from_pretrained("google-bert/bert-base-uncased")


def prefix_lengths(words: list[str]) -> np.ndarray:
    """BERT tokens, words and characters of every prefix of `words`: shape (n_words, 3)."""
    owners = BERT.encode(words, is_pretokenized=True, add_special_tokens=False).word_ids
    tokens = np.bincount(np.array(owners), minlength=len(words))
    return np.column_stack([tokens, np.ones_like(tokens), [len(w) + 1 for w in words]]).cumsum(0)


def ending_costs(words: list[str]) -> np.ndarray:
    """No text is cut after punctuation, which the two sides' rules would pick at unequal rates."""
    return np.array([0.0 if word[-1].isalnum() else 1000.0 for word in words])


def word_length(text: str) -> float:
    """The mean, over the part that a cut would keep."""
    return float(np.mean([len(word) for word in text.split()[:70]]))


def cut_to_match(texts: list[str], twins: list[str]) -> tuple[list[str], np.ndarray]:
    """Each text's prefix nearest to its twin in all three measures, and the AUC left in each.

    One factor on all the twins' lengths spreads what remains evenly over the measures.
    """
    prefixes = [prefix_lengths(text.split()) for text in texts]
    costs = [ending_costs(text.split()) for text in texts]
    targets = np.array([prefix_lengths(twin.split())[-1] for twin in twins])
    labels = np.repeat([1, 0], len(texts))

    def attempt(factor: float) -> tuple[list[int], np.ndarray]:
        misses = (np.log(p / (factor * t)) ** 2 for p, t in zip(prefixes, targets, strict=True))
        ends = [int((miss.sum(axis=1) + c).argmin()) for miss, c in zip(misses, costs, strict=True)]
        measures = np.vstack([[p[end] for p, end in zip(prefixes, ends, strict=True)], targets]).T
        return ends, np.array([0.5 + abs(roc_auc_score(labels, m) - 0.5) for m in measures])

    ends, aucs = min(map(attempt, np.linspace(0.97, 1.03, 31)), key=lambda tried: tried[1].max())
    return [" ".join(t.split()[: end + 1]) for t, end in zip(texts, ends, strict=True)], aucs
