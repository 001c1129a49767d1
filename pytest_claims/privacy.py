"""Keeps folders, user names and corpus text out of a report, which is made to be shared."""

import dis
import getpass
import hashlib
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from traceback import walk_tb
from types import FrameType
from typing import Any

from pytest_claims.assertions.source import source_of

_PART = r"[^\s/\\'\"]+"
# A folder's name may hold spaces, where a separator or the closing quote shows that it goes on.
_SPACED = rf"{_PART}(?: {_PART}){{1,2}}(?=[/\\]|['\"](?!\w))"
_START = r"(?<![\w.:/\\)\]<>~*}])(?:file:/*)?(?:[A-Za-z]:(?=[/\\]))?"
_PATH = re.compile(rf"{_START}(?:[/\\]+(?:{_SPACED}|{_PART}))+[/\\]*")
_HOMES = ("home", "Users")
_USUAL_ROOTS = {*_HOMES, *("root", "mnt", "tmp", "var", "opt", "srv", "scratch", "private", "data")}
_COMMON_NAMES = {"root", "user", "admin", "runner", "test", "data"}
_QUOTED = re.compile(r"""(?<!\w)b?(['"])((?:\\.|(?!\1)[^\\])*)\1""", re.DOTALL)
_PROSE = re.compile(r"(?:\w[^\w\s]*\s+\W*\w+.*?){3}|[^\x00-\u024f]{12}|\S{100}", re.DOTALL)
_LONGEST_LABEL = 120
_LONGEST_MESSAGE = 2_000


def without_folders(message: str, *, surely: bool = False) -> str:
    """Each absolute path cut to its last name, with "~" for a home folder.

    With `surely`, only what starts where files usually lie is taken for a path, so that a claim's
    own words, such as "/r/science", stay as they are.
    """

    def cut(found: re.Match[str]) -> str:
        parts = _parts(found[0])
        is_rooted = bool(re.match(r"file:|[A-Za-z]:", found[0])) or parts[0] in _roots()
        is_path = is_rooted or not (surely or len(parts) < 2 or found[0].startswith("\\"))
        is_share = found[0].startswith("\\\\") and len(parts) > 2 and not surely
        return _anonymous(parts)[-1] if is_path or is_share else found[0]

    return _PATH.sub(cut, message) if "/" in message or "\\" in message else message


def last_name(path: Path) -> str:
    """A folder's or file's own name, or "~" if it is someone's home folder."""
    return _anonymous(_parts(str(path)))[-1]


def everywhere_without_folders(value: Any) -> Any:
    """`without_folders` for each text within plain values."""
    if isinstance(value, str):
        return without_folders(value, surely=True)
    if isinstance(value, dict):
        keys = distinct_names(list(value), surely=True)
        return dict(zip(keys, map(everywhere_without_folders, value.values()), strict=True))
    return list(map(everywhere_without_folders, value)) if isinstance(value, list) else value


def distinct_names(texts: Sequence[str], *, surely: bool = False) -> list[str]:
    """The texts without their folders, but for as many as it takes to tell them apart."""
    names = {text: without_folders(text, surely=surely) for text in texts}
    paths = {text: _anonymous(_parts(text)) for text in names if names[text] != text}
    for depth in range(2, max(map(len, paths.values()), default=0) + 1):
        if len(set(names.values())) == len(names):
            break
        names |= {text: "/".join(parts[-depth:]) for text, parts in paths.items()}
    if len(set(names.values())) < len(names):
        names |= {text: f"{names[text]} ({i})" for i, text in enumerate(paths, 1)}
    return [names[text] for text in texts]


def as_label(parameter: str, own_source: Callable[[], str]) -> str:
    """A parameter as a subject. Prose that the test's file does not hold is named by a hash."""
    if _is_prose(parameter) and (len(parameter) > _LONGEST_LABEL or parameter not in own_source()):
        return f"text {hashlib.sha256(parameter.encode(errors='replace')).hexdigest()[:8]}"
    return parameter


def without_quoted_text(message: str, own_source: str) -> str:
    """With "…" for each quoted run of prose that was not typed into the test's file."""

    def cut(found: re.Match[str]) -> str:
        is_data = _is_prose(found[2]) and found[2] not in own_source
        return f"{found[1]}…{found[1]}" if is_data else found[0]

    return _QUOTED.sub(cut, message)


def shareable(error: BaseException, own_source: str, is_users: Callable[[FrameType], bool]) -> str:
    """An exception's message without folders, the user's name, or the data that it quotes."""
    try:
        message = str(error)
    except Exception:
        return "its message cannot be shown"
    if len(message) > _LONGEST_MESSAGE:  # what is cut off may hold a closing quote
        message = re.split("['\"]", message[:_LONGEST_MESSAGE])[0] + "…"
    message = without_quoted_text(without_folders(message), own_source)
    frames = [frame for frame, _ in walk_tb(error.__traceback__)]
    if frames and is_users(frames[-1]) and _was_raised_by_statement(error):
        message = _without_filled_in_text(message, frames[-1], own_source)
    if (name := _user_name()) and name not in _COMMON_NAMES and len(name) > 2:
        message = re.sub(rf"\b{re.escape(name)}\b", "~", message)
    return message


def _without_filled_in_text(message: str, frame: FrameType, own_source: str) -> str:
    """Keep the words that the raising function spells out, and only short values between them."""
    typed = own_source + source_of(frame.f_code.co_filename).text
    spelled = [c for c in frame.f_code.co_consts if isinstance(c, str) and len(c.split()) > 0]
    spelled = sorted((c for c in spelled if c != c.strip() or " " in c), key=len, reverse=True)
    pieces = re.split(f"({'|'.join(map(re.escape, spelled)) or '$^'})", message)
    return "".join(
        "…" if i % 2 == 0 and _is_prose(piece) and piece.strip() not in typed else piece
        for i, piece in enumerate(pieces)
    )


def _was_raised_by_statement(error: BaseException) -> bool:
    """As against by a built-in operation, whose message is Python's own."""
    entry = error.__traceback__
    while entry and entry.tb_next:
        entry = entry.tb_next
    return bool(
        entry and entry.tb_frame.f_code.co_code[entry.tb_lasti] == dis.opmap["RAISE_VARARGS"]
    )


def _is_prose(text: str) -> bool:
    """Four words or more, or as much in a script without spaces."""
    return bool(_PROSE.search(text[:400].replace("\\n", " ")))


def _parts(path: str) -> list[str]:
    return re.split(r"[/\\]+", re.sub(r"^(file:/*)?([A-Za-z]:)?", "", path).strip("/\\"))


def _anonymous(parts: list[str]) -> list[str]:
    """From the home folder on, if the path has one."""
    names = (_user_name(), _home().name)
    homes = [
        i
        for i, part in enumerate(parts)
        if (i and parts[i - 1] in _HOMES)
        or (part in names and (i == 0 or part not in _COMMON_NAMES))
    ]
    return ["~", *parts[homes[-1] + 1 :]] if homes else parts


def _roots() -> set[str]:
    return _USUAL_ROOTS | {*_home().parts[1:2], *Path.cwd().parts[1:2]}


def _home() -> Path:
    with suppress(RuntimeError):
        return Path.home()
    return Path()


@cache
def _user_name() -> str:
    with suppress(OSError, KeyError):  # a container's user may have no name
        return getpass.getuser()
    return ""
