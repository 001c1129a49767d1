"""The IOI study, its option, and the prompts on which it runs."""

import hashlib
import re

import pandas as pd
import pytest
from ioi_prompts import COLUMNS, generated

from pytest_claims import Evidence, EvidenceError, Study
from pytest_claims.fixtures import read_table


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--ioi-prompts", help="a table with prompt, corrupted, io, s and template")


def table_of(config: pytest.Config) -> pd.DataFrame:
    file = config.getoption("--ioi-prompts")
    table = read_table(file, COLUMNS) if file else generated()
    for prompt, corrupted, io, s, _ in table[COLUMNS].to_numpy():
        mentions = [len(re.findall(rf"\b{re.escape(name)}\b", prompt)) for name in (io, s)]
        if mentions != [1, 2] or corrupted == prompt:
            raise EvidenceError(
                f"the prompt {prompt!r} must name {io} once and {s} twice, stop before its answer, "
                "and differ from its corrupted prompt"
            )
    return table


@pytest.fixture(scope="session")
def table(pytestconfig: pytest.Config) -> pd.DataFrame:
    return table_of(pytestconfig)


def pytest_claims_studies(config: pytest.Config) -> list[Study]:
    file, table = config.getoption("--ioi-prompts"), table_of(config)
    origin = "your" if file else "model-written"
    evidence = Evidence(
        name=f"{len(table)} prompts from {table['template'].nunique()} of {origin} templates",
        key=hashlib.sha256(table.to_json().encode()).hexdigest(),
        label="the paper's model and methods, on " + ("your prompts" if file else "new prompts"),
        options=(f"--ioi-prompts={file}",) if file else (),
        scope="in GPT-2 small",
        over="templates",
    )
    study = Study(
        id="ioi",
        title="The IOI circuit",
        citation="Wang et al., Interpretability in the Wild (arXiv:2211.00593)",
        evidence=evidence,
        untested=("The circuit's completeness and minimality, and all else that no claim names",),
        departures=("A knocked-out head's mean is over this run's corrupted prompts alone.",),
    )
    return [study]
