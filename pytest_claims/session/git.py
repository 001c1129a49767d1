"""What Git knows of the project, where there is a Git and a repository."""

import subprocess
from pathlib import Path


def commit(root: Path) -> str | None:
    return _ask(root, "describe", "--always", "--dirty", "--abbrev=12", "--exclude=*") or None


def is_tracked(file: Path) -> bool:
    return bool(_ask(file.parent, "ls-files", "--", file.name))


def _ask(folder: Path, *words: str) -> str:
    try:
        answer = subprocess.run(["git", *words], cwd=folder, capture_output=True, text=True)
    except OSError:
        return ""
    return answer.stdout.strip()
