"""Paths that users type, and files that are written whole or not at all."""

import uuid
from pathlib import Path

import pytest


def typed_path(config: pytest.Config, option_value: str) -> Path:
    """Relative to where the command was typed. Shells leave the ~ in `--option=~/x` alone."""
    return config.invocation_params.dir / Path(option_value).expanduser()


def write_atomically(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
