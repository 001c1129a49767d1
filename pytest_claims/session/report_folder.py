"""A report's folder: the record, its renderings, and the last whole report before it.

Only files that this package wrote are replaced or deleted.
"""

import hashlib
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import pytest

from pytest_claims.files import write_atomically
from pytest_claims.record import RecordError, Report, read_report
from pytest_claims.rendering.plot_cache import PlotCache
from pytest_claims.session import git

PREVIOUS = "previous"
RECORD = "report.json"

_USUAL, _FALSIFY = "reports/latest", "reports/falsify"
_DRY = (
    *("collectonly", "claims_list", "setuponly", "setupplan", "showfixtures"),
    *("show_fixtures_per_test", "cacheshow", "help", "markers", "version"),
)
_SEAL = b"<!-- Written by pytest-claims: %s -->\n"
_SEALED = re.compile(rb"(.*\n)" + _SEAL % rb"(\w{16})" + b"?", re.DOTALL)
_UNSEALED = re.compile(
    rb"# Claims report\n.*(\||</details>)\s*"
    rb"|\s*<!doctype html>.{,900}<title>Claims report.*</html>\s*",
    re.DOTALL,
)


def report_folder(option: Callable[[str], object]) -> str:
    """The folder for this run's report, as it was typed. `option` gives an option's value."""
    return str(option("claims_report") or (_FALSIFY if option("claims_falsify") else _USUAL))


def is_dry(option: Callable[[str], object]) -> bool:
    """Whether the command only shows something, and runs no test."""
    return any(map(option, _DRY))


def options_of(config: pytest.Config) -> Callable[[str], object]:
    return lambda name: config.getoption(name, None)


def files_of(record: Path) -> list[Path]:
    """A report's renderings, and last the JSON file that they are made from."""
    return [record.with_suffix(".md"), record.with_suffix(".html"), record]


def require_ours(record: Path) -> Report | None:
    """The report that stands here, if any. A file that is not one of ours is refused."""
    try:
        report = read_report(record) if record.exists() else None
    except RecordError as error:
        raise RecordError(
            f"{error}. It stays as it is: move it, or choose another place."
        ) from None
    for path in files_of(record)[:-1]:
        if path.exists() and not _is_our_rendering(path, report):
            raise RecordError(
                f"{path} was not written by pytest-claims, or has been edited since. It stays as "
                "it is: move it, or choose another place."
            )
    return report


def require_free(folder: Path) -> tuple[Report | None, Report | None]:
    """The folder's report and the one before it, if a run may replace them."""
    if (folder / PREVIOUS).is_file():
        raise RecordError(
            f"{folder / PREVIOUS} is a file of yours. Move it, or choose another place."
        )
    last, before = (require_ours(place / RECORD) for place in (folder, folder / PREVIOUS))
    for report, place in ((last, folder), (before, folder / PREVIOUS)):
        if report and _is_baseline(report, place):
            raise RecordError(
                f"the report would overwrite the baseline in {place}. Choose another "
                "--claims-report, and update baselines with `pytest-claims accept`."
            )
    return last, before


def set_aside(folder: Path, root: Path) -> Callable[[], None]:
    """Clear the folder's report away, lest it pass for that of a run which then writes none.

    It goes to `previous/`, unless the report there is worth more. `root` is pytest's root folder.
    What is returned puts everything back.
    """
    last, before = require_free(folder)
    current, earlier = (files_of(place / RECORD) for place in (folder, folder / PREVIOUS))
    contents = {path: path.read_bytes() for path in (*earlier, *current) if path.exists()}
    is_kept = last is not None and not (before and _outranks(before, last, root))
    if is_kept:
        (folder / PREVIOUS).mkdir(exist_ok=True)
    for path, target in zip(current, earlier, strict=True):
        if is_kept and path.exists():
            path.replace(target)
        else:
            (target if is_kept else path).unlink(missing_ok=True)

    def put_back() -> None:
        if last and not (folder / RECORD).exists():  # another run may have written one since
            write_atomically(contents)
            for path in set(earlier) - contents.keys():
                path.unlink(missing_ok=True)
            with suppress(OSError):
                (folder / PREVIOUS).rmdir()

    return put_back


def write_report(
    report: Report, folder: Path, json_name: str = RECORD, *, plots: PlotCache | None = None
) -> None:
    """Write the record and its renderings. If they cannot be drawn, the record is still saved."""
    from pytest_claims.rendering import markdown, page

    *renderings, record = files_of(folder / json_name)
    try:
        texts = [_sealed(markdown.render(report)), _sealed(page.render(report, plots))]
    except Exception as error:
        write_atomically({record: report.to_json()})
        for path in renderings:
            path.unlink(missing_ok=True)
        raise RecordError(f"only {record} was written, as rendering failed: {error!r}") from error
    write_atomically({**dict(zip(renderings, texts, strict=True)), record: report.to_json()})


def _outranks(older: Report, newer: Report, root: Path) -> bool:
    """A run beats a filtered one of fewer claims. Of two alike, one without errors wins."""

    def rank(report: Report) -> tuple[bool, bool]:
        return not (report.run.partial or report.judged_nothing), not report.has_errors

    is_whole, _ = rank(older)
    paths = [root / path for path in newer.run.paths]
    elsewhere = (
        file
        for file in {root / claim.file for claim in older.claims}
        if not any(map(file.is_relative_to, paths))
    )
    is_wider = is_whole and bool(paths) and any(file.exists() for file in elsewhere)
    has_more = newer.run.partial and {c.key for c in older.claims} > {c.key for c in newer.claims}
    return is_wider or has_more or rank(older) > rank(newer)


def _is_baseline(report: Report, place: Path) -> bool:
    """Before format 3 a baseline bore no mark. It was a committed report that names none."""
    if report.format >= 3:
        return report.run.accepted
    is_a_runs = place.name == PREVIOUS or place.match(_USUAL) or place.match(_FALSIFY)
    return not is_a_runs and report.run.baseline is None and git.is_tracked(place / RECORD)


def _sealed(text: str) -> bytes:
    """A rendering with a last line that shows it to be ours, and not edited since."""
    content = text.encode().rstrip(b"\n") + b"\n"
    return content + _SEAL % _digest(content)


def _is_our_rendering(path: Path, report: Report | None) -> bool:
    if not path.is_file():
        return False
    content = path.read_bytes().replace(b"\r\n", b"\n")  # as Git may check it out
    if found := _SEALED.fullmatch(content):
        return _digest(found[1]) == found[2]
    if report is None or report.format >= 3 or not _UNSEALED.fullmatch(content):
        return False
    # Earlier releases left no seal, and wrote all three files at once.
    return path.stat().st_mtime < path.with_suffix(".json").stat().st_mtime + 60


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content.replace(b"\r", b"")).hexdigest()[:16].encode()
