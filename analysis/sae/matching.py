"""Whether a completion gives an accepted answer. No model judges it."""

import re
from collections.abc import Sequence

# Markup, and words that may stand before an answer.
_PREFIX = re.compile(r"(?:<[^>]*>|[\s=:$*`\"'“«(\[]|equals?\b(?: to\b)?)*")
# What would make a number another number: 12 in 120, 12.5, 12/5, 12%, twelve hundred, 12 + 1.
_NUMBER_CONTINUES = re.compile(
    r"\w|[.,/]\d|%|-\w|\s*[-+*/^×]\s*[\d(]"
    r"|\s+(?:hundred|thousand|million|percent|point|over|plus|minus|times|divided|and a"
    r"|to the|raised|squared|cubed|factorial|mod|modulo"
    r"|one|two|three|four|five|six|seven|eight|nine|hal(?:f|ves)|thirds?|quarters?|\w+ths?)\b"
)
_WORD_CONTINUES = re.compile(r"\w")


def is_right(completion: str, answers: Sequence[str]) -> bool:
    """Tell whether a completion starts with one of the answers, whole.

    An answer that comes later could be one of many guesses.

    The answers are numeric if the first one holds a digit.
    """
    text = completion.casefold().replace("\N{MINUS SIGN}", "-")
    prefix = _PREFIX.match(text)
    text = text[prefix.end() if prefix else 0 :]
    continues = _NUMBER_CONTINUES if re.search(r"\d", answers[0]) else _WORD_CONTINUES
    spellings = map(str.casefold, answers)
    return any(text.startswith(s) and not continues.match(text, len(s)) for s in spellings)
