"""Paths that users type, and files that are written whole or not at all."""

import uuid
from collections.abc import Mapping
from pathlib import Path

import pytest

DRAFTS = ".*.tmp"


def typed_path(config: pytest.Config, option_value: str) -> Path:
    """Relative to where the command was typed. Shells leave the ~ in `--option=~/x` alone."""
    return config.invocation_params.dir / Path(option_value).expanduser()


def named_path(config: pytest.Config, option: str) -> Path | None:
    named = config.getoption(option)
    return None if named is None else typed_path(config, named)


def is_installed(path: Path) -> bool:
    return bool({"site-packages", "dist-packages"} & set(path.parts))


def write_atomically(contents: Mapping[Path, bytes]) -> None:
    """None is put in place until all have been written."""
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
