"""Imports go one way. Those inside functions and under `TYPE_CHECKING` count too."""

import ast
from functools import cache
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from itertools import permutations
from pathlib import Path

import pytest

import pytest_claims

ROOT = Path(__file__).parents[1]
PACKAGE = "pytest_claims"
# These lie beside the plugin's folder, and are installed under its name.
BESIDE = ("analysis", "claims", "fixtures", "reports")
STUDIES = ("neurons", "sae")
PUBLIC_MODULES = ("baseline", "files", "formatting", "record", "settings")
# What pytest loads, and the `pytest-claims` command. They stand above the rest of the plugin.
ENTRY_POINTS = ("plugin", "cli", "accepting")


@cache
def modules():
    """The file of each module, by its name as installed."""
    found = {}
    for folder in (PACKAGE, *BESIDE):
        for file in (ROOT / folder).rglob("*.py"):
            parts = file.relative_to(ROOT).with_suffix("").parts
            name = ".".join(parts if folder == PACKAGE else (PACKAGE, *parts))
            found[name.removesuffix(".__init__")] = file
    return found


def imported_by(source, package):
    """The full name of each thing that is imported: `from a import b` gives "a.b"."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            origin = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{origin}.{alias.name}" for alias in node.names)


@cache
def imports():
    """Each import, as the module that makes it and the name that it imports."""
    return [
        (module, name)
        for module, file in sorted(modules().items())
        for name in imported_by(
            file.read_text("utf-8"), module if file.stem == "__init__" else parent(module)
        )
    ]


def parent(name):
    return name.rpartition(".")[0]


def module_of(name):
    """The module of ours that is or holds an imported name, or "" for another package's."""
    return name if not name or name in modules() else module_of(parent(name))


def is_in(name, *parts):
    """Whether a name lies in one of these parts of the package, such as "fixtures.sae"."""
    return any(f"{name}.".startswith(f"{PACKAGE}.{part}.") for part in parts)


def is_plugins(name):
    return bool(module_of(name)) and not is_in(name, *BESIDE)


def imports_of(*parts):
    found = [(module, name) for module, name in imports() if is_in(module, *parts)]
    assert found, f"nothing was read in {parts}"
    return found


def test_every_form_of_import_is_read():
    source = "import a.b\nfrom . import c\ndef f():\n    from ..d import e as g"
    assert list(imported_by(source, "p.q")) == ["a.b", "p.q.c", "p.d.e"]


def test_there_are_no_cycles():
    graph = TopologicalSorter()
    for module, name in imports():
        if module_of(name) != module:
            graph.add(module, module_of(name))
    graph.prepare()  # its CycleError names the modules


def test_the_folders_are_imported_by_their_installed_names():
    assert [(m, name) for m, name in imports() if name.partition(".")[0] in BESIDE] == []


def test_analysis_imports_nothing_else_of_the_package():
    ours = [(m, name) for m, name in imports_of("analysis") if module_of(name)]
    assert [(m, name) for m, name in ours if not is_in(name, "analysis")] == []


def test_analysis_imports_no_pytest():
    tools = ("pytest", "_pytest")
    assert [(m, name) for m, name in imports_of("analysis") if name.split(".")[0] in tools] == []


def test_fixtures_import_no_claims():
    assert [(m, name) for m, name in imports_of("fixtures") if is_in(name, "claims")] == []


@pytest.mark.parametrize("folder", ["claims", "fixtures"])
def test_the_studies_use_only_the_plugins_public_names(folder):
    exported = {PACKAGE, *(f"{PACKAGE}.{name}" for name in pytest_claims.__all__)}

    def is_public(name):
        return name in exported or (is_in(name, *PUBLIC_MODULES) and "._" not in name)

    used = [(m, name) for m, name in imports_of(folder) if is_plugins(name)]
    assert [(m, name) for m, name in used if not is_public(name)] == []


@pytest.mark.parametrize(("study", "other"), list(permutations(STUDIES, 2)))
def test_no_study_imports_another(study, other):
    own, others = ([f"{f}.{s}" for f in ("analysis", "claims", "fixtures")] for s in (study, other))
    assert [(m, name) for m, name in imports_of(*own) if is_in(name, *others)] == []


def test_the_plugin_imports_nothing_of_the_studies_but_in_its_command():
    made = [(m, name) for m, name in imports() if is_plugins(m) and not is_in(m, "cli")]
    assert [(m, name) for m, name in made if is_in(name, *BESIDE)] == []


def test_within_the_plugin_session_imports_rendering_and_both_import_the_top_level():
    def level(name):
        above_top = (["rendering"], ["session"], ENTRY_POINTS)
        return next((i for i, parts in enumerate(above_top, 1) if is_in(name, *parts)), 0)

    within = [(m, name) for m, name in imports() if is_plugins(m) and is_plugins(name)]
    assert [(m, name) for m, name in within if level(name) > level(m)] == []
