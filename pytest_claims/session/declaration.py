"""What a test's marker, docstring and parameters say about its claim."""

import inspect
import re
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path, PurePath
from typing import get_args

import pytest

from pytest_claims import privacy
from pytest_claims.exceptions import NotAsked, NotRun
from pytest_claims.files import is_installed, test_files
from pytest_claims.formatting import did_you_mean
from pytest_claims.plain import text
from pytest_claims.record import FORMAT, Claim, Grade, Study
from pytest_claims.session import quoting
from pytest_claims.session.assertions.source import source_of

CLAIM = pytest.StashKey[Claim]()
SHIPPED_FIXTURES = "pytest_claims.fixtures.plugin"

_SUBJECT = pytest.StashKey[str | None]()
_ARGUMENTS = ("source", "audit", "grade", "control_of", "rival", "null", "no_null")
_USAGE = '@pytest.mark.claim("study.name", source="...")'


def declared_claim(item: pytest.Function, marker: pytest.Mark) -> Claim:
    """The claim before it has run. A faulty declaration is an error that names its line."""
    claim_id = marker.args[0] if marker.args else None
    audit, control_of = bool(marker.kwargs.get("audit")), str(marker.kwargs.get("control_of", ""))
    extension = item.get_closest_marker("extension") is not None
    claim = Claim(
        id=claim_id if claim_id and isinstance(claim_id, str) else item.originalname,
        format=FORMAT,
        subject=item.stash.get(_SUBJECT, None),
        statement=" ".join((inspect.getdoc(item.function) or "").split("\n\n")[0].split()),
        source=str(marker.kwargs.get("source", "")),
        file=item.nodeid.partition("::")[0],
        headline=item.get_closest_marker("headline") is not None,
        kind="audit" if audit else "control" if control_of or extension else "claim",
        audit=audit,
        control_of=control_of,
        rival=str(marker.kwargs.get("rival", "")),
        extension=extension,
        no_null=str(marker.kwargs.get("no_null", "")),
        verdict="not-run",
    )
    if marker.args != (claim.id,):
        return faulty(claim, item, f"the marker takes one id: {_USAGE}")
    if unknown := sorted(marker.kwargs.keys() - _ARGUMENTS):
        hint = did_you_mean(unknown[0], _ARGUMENTS) or f". It takes {', '.join(_ARGUMENTS)}."
        return faulty(claim, item, f"the marker has no argument {unknown[0]!r}{hint}")
    if not isinstance(marker.kwargs.get("no_null", ""), str):
        return faulty(claim, item, "no_null takes a sentence: why does no shuffle apply?")
    grade = marker.kwargs.get("grade", "material")
    if grade not in get_args(Grade) or ("grade" in marker.kwargs and not audit):
        return faulty(claim, item, f"grade= is for an audit: {', '.join(get_args(Grade))}")
    claim.grade = grade if audit else None
    if claim.rival and not control_of:
        return faulty(claim, item, "rival= is for a control: name its claim with control_of=")
    if not claim.statement:
        return faulty(claim, item, "a claim needs a docstring, which is its statement")
    return claim


def declared_ids(file: Path) -> list[str]:
    """The ids that a file's markers spell out, without importing it. A computed one is empty."""
    return re.findall(r"""\bclaim\(\s*(?:["']([^"']+)["']|\S)""", source_of(file).text)


def declared_elsewhere(config: pytest.Config, root: Path, whole: Iterable[Path]) -> dict[str, Path]:
    """Each id with its file, for the test files under `root` that are not among `whole`."""
    others = set(map(Path.resolve, test_files(config, root))) - set(map(Path.resolve, whole))
    return {claim_id: file for file in others for claim_id in declared_ids(file)}


def faulty(claim: Claim, item: pytest.Function, problem: str) -> Claim:
    claim.verdict, claim.reason = "error", f"{place_of(item)}: {problem}"
    return claim


def place_of(item: pytest.Function) -> str:
    return f"{item.path.name}:{(item.location[1] or 0) + 1}"


def command_for(
    item: pytest.Function, claim: Claim, study: Study, stop: NotRun | None = None
) -> str:
    """What reruns this claim alone, from the folder of this run. It holds no absolute path.

    `stop` is what kept the claim from running, and may name the options that it needs.
    """
    config, here = item.config, item.config.invocation_params.dir
    launched = SHIPPED_FIXTURES in config.option.plugins
    words = ["pytest-claims", "run"] if launched else ["pytest"]
    if item.path.is_relative_to(here) and not is_installed(item.path):
        words.append(item.path.relative_to(here).as_posix())
    elif not (launched and claim.file.startswith("claims/")):
        words.append(claim.file)
    words.append(f"--claims-only={claim.id}")
    options = study.evidence.options if study.evidence and not claim.audit else ()
    if stop and stop.options:
        options = (*options, *stop.options) if isinstance(stop, NotAsked) else stop.options
    words += dict.fromkeys(map(privacy.without_folders, options))
    return shlex.join(words + ["--claims-falsify"] * config.getoption("--claims-falsify"))


def name_subjects(items: Sequence[pytest.Function]) -> None:
    """Give each run of one test its subject, which holds no folder and no text of a corpus.

    They are named together, since a path keeps as many folders as it takes to tell it apart.
    """
    claims = [i for i in items if hasattr(i, "callspec") and i.get_closest_marker("claim")]
    values = (value for item in claims for value in item.callspec.params.values())
    strings = list(dict.fromkeys(text(v) for v in values if isinstance(v, str | PurePath)))

    def typed() -> str:
        return source_of(claims[0].path).typed

    labels = [quoting.as_label(word, typed) for word in strings]
    shown = dict(zip(strings, privacy.distinct_names(labels), strict=True))
    subjects = privacy.distinct_names([_subject(item, shown, typed) for item in claims])
    for item, subject in zip(claims, subjects, strict=True):
        item.stash[_SUBJECT] = subject or None


def _subject(item: pytest.Function, shown: Mapping[str, str], typed: Callable[[], str]) -> str:
    falsifying = item.config.getoption("--claims-falsify")
    values = [v for name, v in item.callspec.params.items() if not (falsifying and name == "null")]
    if all(isinstance(value, str) for value in values):  # pytest's ids escape what is not ASCII
        return ", ".join(shown[text(value)] for value in values)
    name = item.callspec.id
    name = re.sub(r"^shuffle\d-|-shuffle\d", "", name) if falsifying else name
    for word in (text(value) for value in values if isinstance(value, str | PurePath)):
        if shown[word] != word:
            name = name.replace(word.encode("unicode_escape").decode(), shown[word])
    # An id may be made from a text too, by `ids=`.
    parts = [part for part in name.split("-") if quoting.is_prose(part)]
    is_typed = all(part.encode().decode("unicode_escape", "ignore") in typed() for part in parts)
    return name if is_typed else quoting.hashed(name)
