"""One spelling for human and machine text alike, so that typography gives neither away."""

import re

ALPHABET = re.compile(r"""[A-Za-z0-9 .,;:!?'"()$%/-]*""")

_STRAIGHT = str.maketrans("\u2018\u2019`\u201c\u201d", "'''\"\"")
_REWRITES = [
    (r"\s*(--+|[\u2013\u2014])\s*", " - "),
    (r"\s+", " "),
    (r" ([.,;:!?)%])", r"\1"),
    (r"\( ", "("),
    (r"(?<=\w) ?' ?(s|t|ll|re|ve)\b", r"'\1"),
]


def normalise(text: str) -> str:
    """Straight quotes, one kind of dash, single spaces, and none before punctuation."""
    text = text.translate(_STRAIGHT)
    for pattern, replacement in _REWRITES:
        text = re.sub(pattern, replacement, text)
    return text.strip()


def even_out(text: str) -> str:
    """Remove the traces that a restricted alphabet leaves in `normalise`d text.

    Generators cannot draw a typographic dash, so dashes become commas. Where they wanted a line
    break, sentences run together, and are parted.
    """
    text = re.sub(r" -(?= |$)", "", re.sub(r"(?<=\w) -(?= |$)", ",", text))
    text = re.sub(r'([.,!?]")(?=["A-Za-z])', r"\1 ", text)
    text = re.sub(r"([a-z0-9)][.!?:]'?)(?=[A-Z][a-z ']|\"[A-Z])", r"\1 ", text)
    return normalise(text)
