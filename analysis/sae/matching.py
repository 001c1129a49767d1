"""Whether a completion gives an accepted answer. No model judges it."""

import re
from collections.abc import Sequence

# Markup, and words that may stand before an answer.
_LEAD = re.compile(r"(?:<[^>]*>|[\s=:$*`\"'“«(\[]|equals?\b(?: to\b)?)*")
# What would make a number another number: 12 in 120, 12.5, 12/5, 12%, twelve hundred, 12 + 1.
_GOES_ON = re.compile(
    r"\w|[.,/]\d|%|-\w|\s*[-+*/^×]\s*[\d(]"
    r"|\s+(?:hundred|thousand|million|percent|point|over|plus|minus|times|divided|and a"
    r"|to the|raised|squared|cubed|factorial|mod|modulo"
    r"|one|two|three|four|five|six|seven|eight|nine|hal(?:f|ves)|thirds?|quarters?|\w+ths?)\b"
)
_WORD_GOES_ON = re.compile(r"\w")


def is_right(completion: str, answers: Sequence[str]) -> bool:
    """The completion must start with a whole answer. An answer later on could be any guess.

    The answers are numeric if the first one holds a digit.
    """
    text = completion.casefold().replace("\N{MINUS SIGN}", "-")
    lead = _LEAD.match(text)
    text = text[lead.end() if lead else 0 :]
    goes_on = _GOES_ON if re.search(r"\d", answers[0]) else _WORD_GOES_ON
    spellings = map(str.casefold, answers)
    return any(text.startswith(s) and not goes_on.match(text, len(s)) for s in spellings)
