"""Keeps folders and the user's name out of a report, which is made to be shared."""

import getpass
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePath
from typing import Any

_PART = r"[^\s/\\'\"]+"
# A folder's name may hold spaces, where a separator or the closing quote shows that it goes on.
_SPACED = r"[\w-]+(?: [\w(][\w.()-]*){1,2}(?=[/\\]|['\"](?!\w))"
# Not within a word or a URL, but after an option such as -I.
_APART = r"(?:(?<![\w./\\)\]<>~*}])|(?<=\s-[A-Z]))(?!(?<=:)//[^/])"
_START = rf"{_APART}(?:file:/*)?(?:[A-Za-z]:(?=[/\\]))?"
_PATH = re.compile(rf"{_START}(?:[/\\]+(?:{_SPACED}|{_PART}))+[/\\]*")
_HOMES = ("home", "Users")
_USUAL_ROOTS = {"root", "mnt", "tmp", "scratch", "Volumes", "gpfs", "lustre", "nfs"}
_COMMON_NAMES = {"root", "user", "admin", "runner", "test", "data"}


def without_folders(message: str, *, surely: bool = False) -> str:
    """Each absolute path cut to its last name, with "~" for a home folder.

    With `surely`, only what starts where files usually lie is taken for a path, so that a claim's
    own words, such as "/r/science", stay as they are.
    """

    def cut(found: re.Match[str]) -> str:
        parts = _parts(found[0])
        short = _anonymous(parts)
        is_sure = re.match(r"file:|[A-Za-z]:", found[0]) or parts[0] in _roots() or short != parts
        is_likely = not surely and (
            found[0][0] == "/" or (found[0][:2] == "\\\\" and len(parts) > 2)
        )
        return short[-1] if len(parts) > 1 and (is_sure or is_likely) else found[0]

    return _PATH.sub(cut, message) if "/" in message or "\\" in message else message


def last_name(path: PurePath) -> str:
    """A folder's or file's own name, or "~" if it is someone's home folder."""
    return _anonymous(_parts(str(path)))[-1]


def everywhere_without_folders(value: Any) -> Any:
    """`without_folders` for each text within plain values."""
    if isinstance(value, str):
        return without_folders(value, surely=True)
    if isinstance(value, dict):
        keys = distinct_names(list(value), surely=True)
        return dict(zip(keys, map(everywhere_without_folders, value.values()), strict=True))
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return distinct_names(value, surely=True)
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


def without_user(message: str) -> str:
    """The message with "~" for the user's name.

    Only where it reads as a name, since it may also be a word, like "max".
    """
    if not (name := re.escape(_user_name())) or name in _COMMON_NAMES:
        return message
    return re.sub(
        rf"(?i)\b((?:user|username|owner|role|for|by)\W{{1,3}}){name}\b|\b{name}(?=@)",
        r"\1~",
        message,
    )


def _parts(path: str) -> list[str]:
    return re.split(r"[/\\]+", re.sub(r"^(file:/*)?([A-Za-z]:)?", "", path).strip("/\\"))


def _anonymous(parts: list[str]) -> list[str]:
    """The parts of a path from its home folder on, which becomes "~". All, if it has none."""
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
