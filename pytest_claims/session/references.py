"""The check that a marker's `control_of=` and `null=` name something that exists."""

import re
import sys
from collections.abc import Collection
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path

import pytest

from pytest_claims.files import is_installed
from pytest_claims.formatting import did_you_mean
from pytest_claims.session.assertions.source import source_of
from pytest_claims.session.declaration import declared_elsewhere

NULLS = ("labels", "generators", "domains", "forms")

_WORDS = r"""(?<!null=)(?<!null = )["']([\w -]+)["']"""


class References:
    """A check of the names that markers refer to: other claims, and kinds of null.

    `ids` are those of the claims at hand. Others are looked for in the project's test files.
    """

    def __init__(
        self, config: pytest.Config, ids: Collection[str], whole: Collection[Path]
    ) -> None:
        self.config, self.ids, self.whole = config, ids, whole

    def problem(self, claim_id: str, marker: pytest.Mark, *, takes_null: bool) -> str | None:
        target, null = marker.kwargs.get("control_of", ""), marker.kwargs.get("null", "labels")
        if not isinstance(target, str) or target == claim_id:
            return "control_of= takes the id of another claim"
        if target and target not in self.ids and not self._may_be_elsewhere(target):
            return f"control_of= names no claim: {target!r}{did_you_mean(target, self.ids)}"
        if not isinstance(null, str):
            return f"null= takes the name of what to shuffle, such as {', '.join(NULLS)}"
        if null not in NULLS and not (takes_null and self._is_own_null(null)):
            hint = did_you_mean(null, NULLS) or f". The usual ones are {', '.join(NULLS)}."
            return (
                f"null={null!r} is unknown, and no code of yours looks for it in `null.kind`{hint}"
            )
        return None

    def _may_be_elsewhere(self, claim_id: str) -> bool:
        """Whether a file that was not collected declares it, or computes its ids."""
        declared = self._declared_elsewhere
        is_near = get_close_matches(claim_id, [*declared, *self.ids], cutoff=0.8)
        return claim_id in declared or ("" in declared and not is_near)

    def _is_own_null(self, kind: str) -> bool:
        """Whether the user's code reads the kind, and names this one or none that is nearly it."""
        readers = [text for text in self._loaded if re.search(r"\bnull\w*\.kind\b", text)]
        named = {word for text in readers for word in re.findall(_WORDS, text)}
        is_near = get_close_matches(kind, [*NULLS, *named], cutoff=0.75)
        return bool(readers) and (kind in named or not is_near)

    @cached_property
    def _declared_elsewhere(self) -> dict[str, Path]:
        return declared_elsewhere(self.config, self.config.rootpath, self.whole)

    @cached_property
    def _loaded(self) -> list[str]:
        """The source of the project's modules that have been imported."""
        own = (m for name, m in list(sys.modules.items()) if not name.startswith("pytest_claims."))
        named = (getattr(module, "__dict__", {}).get("__file__") for module in own)
        files = {Path(file) for file in named if isinstance(file, str) and file.endswith(".py")}
        root = self.config.rootpath
        return [source_of(f).text for f in files if f.is_relative_to(root) and not is_installed(f)]
