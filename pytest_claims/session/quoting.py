"""Keeps a corpus's text out of the error messages and subjects that a report holds.

Prose counts as data unless the claim's own file holds it, since then its author typed it.
"""

import hashlib
import re
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from itertools import chain, islice
from traceback import walk_tb
from types import FrameType, FunctionType, ModuleType
from typing import Any

from pytest_claims.privacy import without_folders, without_user

_QUOTED = re.compile(r"""(?<!\w)b?(['"])((?:\\.|(?!\1)[^\\])*)(\1|$)""", re.DOTALL)
_UNSPACED = re.compile(r"[\u0e00-\u0eff\u3040-\u30ff\u4e00-\u9fff]{12}")  # Thai, Japanese, Chinese
_WORD = re.compile(r"(?<!\\)\w+|(?<=\\[nrt])\w+")
_LONGEST_LABEL = 120
_LONGEST_MESSAGE = 2_000
_MOST_VALUES = 500_000
_DEEPEST = 4  # containers within containers
_START = 16  # characters by which a text is found in a message
# Excerpts are dearer to look for. The texts that variables hold directly come first.
_EXCERPT, _MOST_SEARCHED, _MOST_LETTERS = 6, 1_000, 500_000


def as_label(parameter: str, typed: Callable[[], str]) -> str:
    """A parameter as a subject: itself, or a hash if it is data or is very long."""
    if len(parameter) > _LONGEST_LABEL and "/" not in parameter[:1]:
        return hashed(parameter)
    return hashed(parameter) if is_prose(parameter) and parameter not in typed() else parameter


def hashed(text: str) -> str:
    return f"text {hashlib.sha256(text.encode(errors='replace')).hexdigest()[:8]}"


def is_prose(text: str) -> bool:
    """Whether a text has four words or more, or as much in a script without spaces."""
    words = filter(_WORD.search, text[:400].replace("\\n", " ").split())
    return len(list(islice(words, 4))) == 4 or bool(_UNSPACED.search(text[:400]))


def without_quoted_text(message: str, typed: str) -> str:
    """The message with "…" for each quoted run of prose that its author did not type."""

    def cut(found: re.Match[str]) -> str:
        is_data = is_prose(found[2]) and found[2][:_START] not in typed
        return f"{found[1]}…{found[1]}" if is_data else found[0]

    return _QUOTED.sub(cut, message)


def shareable_message(
    error: BaseException, typed: str, is_users: Callable[[FrameType], bool]
) -> str:
    """An exception's message without folders, the user's name, or the texts that it shows."""
    try:
        message = str(error)
    except Exception:
        return "its message cannot be shown"
    whole, message = message, message[:_LONGEST_MESSAGE] + "…" * (len(message) > _LONGEST_MESSAGE)
    message = without_folders(message)
    if message not in typed and is_prose(message.replace(",", " ")):
        frames = [frame for frame, _ in walk_tb(error.__traceback__) if is_users(frame)]
        spaces = (space.values() for frame in frames for space in (frame.f_locals, frame.f_globals))
        # A variable may hold the message itself.
        values = [v for space in spaces for v in space if not (type(v) is str and v == whole)]
        texts = list(_texts(values))
        for text in texts:
            start = text.lstrip()[:_START]
            if start in message and is_prose(text) and start not in typed:
                message = _without(text, start, message)
        message = _without_excerpts(message, texts[:_MOST_SEARCHED], typed)
    return without_user(without_quoted_text(message, typed))


def _without(text: str, start: str, message: str) -> str:
    """Cut from each place where the text starts, for as long as the words are the text's."""
    while (first := message.find(start)) >= 0 and start != "…":
        last = first + len(start)
        for word in _WORD.finditer(message, first):
            if word[0] not in text:
                break
            last = max(last, word.end())
        message = f"{message[:first]}…{message[last:]}"
    return message


def _without_excerpts(message: str, texts: list[str], typed: str) -> str:
    """Cut each run of six words that stands anywhere in one of the texts."""
    words = list(_WORD.finditer(message))
    runs = [[word[0] for word in words[i : i + _EXCERPT]] for i in range(len(words) - _EXCERPT + 1)]
    data, own = _words_of(" _ ".join(filter(is_prose, texts))[:_MOST_LETTERS]), _words_of(typed)
    is_cut = [False] * len(words)
    for i, run in enumerate(map(" ".join, runs)):
        if run in data and run not in own:
            is_cut[i : i + _EXCERPT] = [True] * _EXCERPT
    for i in reversed(range(len(words))):
        if is_cut[i]:
            is_first = i == 0 or not is_cut[i - 1]
            first = words[i].start() if is_first else words[i - 1].end()
            message = message[:first] + "…" * is_first + message[words[i].end() :]
    return message


# Claim after claim is skipped with the same corpus at hand.
@lru_cache(maxsize=8)
def _words_of(text: str) -> str:
    """The text's words, with one space between them and no punctuation."""
    return " ".join(_WORD.findall(text))


def _texts(values: list[Any]) -> Iterator[str]:
    """The strings that these values hold: in containers, arrays, data frames and attributes."""
    level, seen = values, set[int]()
    for _ in range(_DEEPEST):
        yield from [value for value in level if isinstance(value, str)]
        holders = {id(v): v for v in level if not isinstance(v, str) and id(v) not in seen}
        seen.update(holders)
        level = list(islice(chain.from_iterable(map(_inside, holders.values())), _MOST_VALUES))
    yield from [value for value in level if isinstance(value, str)]


def _inside(value: Any) -> Any:
    kind = type(value)
    if issubclass(kind, list | tuple | set | frozenset):
        return value
    if issubclass(kind, Mapping):
        return value.values() if issubclass(kind, dict) and "__name__" not in value else ()
    if kind.__name__ == "DataFrame" and hasattr(kind, "items"):
        return (column for _, column in value.items())
    if kind.__name__ in ("Series", "ndarray"):
        if getattr(value.dtype, "kind", "") not in ("O", "U", "T"):
            return ()
        if hasattr(value, "iloc"):  # an Arrow-backed column is slow to iterate
            return value.iloc[:_MOST_VALUES].to_numpy(dtype=object)
        return getattr(value, "flat", value)
    is_code = issubclass(kind, ModuleType | FunctionType | type)
    is_pytests = str(kind.__module__).startswith(("_pytest", "pluggy"))
    return () if is_code or is_pytests else getattr(value, "__dict__", {}).values()
