"""Paths that users type, and files that are written whole or not at all."""

import os
import uuid
from collections.abc import Iterator, Mapping
from fnmatch import fnmatch
from pathlib import Path

import pytest

DRAFTS = ".*.tmp"


def typed_path(config: pytest.Config, option_value: str) -> Path:
    """A typed path, resolved against the folder in which the command was typed.

    A leading ~ is expanded, since shells leave the one in `--option=~/x` alone.
    """
    return config.invocation_params.dir / Path(option_value).expanduser()


def named_path(config: pytest.Config, option: str) -> Path | None:
    """The path that an option names, as `typed_path` reads it. None if it was not given."""
    named = config.getoption(option)
    return None if named is None else typed_path(config, named)


def is_installed(path: Path) -> bool:
    """Whether a path lies among the installed packages."""
    return bool({"site-packages", "dist-packages"} & set(path.parts))


def test_files(config: pytest.Config, folder: Path) -> Iterator[Path]:
    """The files under a folder that pytest would collect if it were given that folder."""
    wanted, skipped = (config.getini(name) for name in ("python_files", "norecursedirs"))
    for parent, folders, names in os.walk(folder):
        if "pyvenv.cfg" in names:
            folders.clear()
        folders[:] = [name for name in folders if not any(fnmatch(name, p) for p in skipped)]
        files = (Path(parent, name) for name in names if name.endswith(".py"))
        yield from (f for f in files if any(map(f.match, wanted)) and f.is_file())


def write_atomically(contents: Mapping[Path, bytes]) -> None:
    """Write each path's content. No file is put in place until all have been written."""
    drafts = {path: path.with_name(DRAFTS.replace("*", uuid.uuid4().hex)) for path in contents}
    for path in contents:
        path.parent.mkdir(parents=True, exist_ok=True)
    try:
        for path, draft in drafts.items():
            draft.write_bytes(contents[path])
        for path, draft in drafts.items():
            draft.replace(path)
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)
