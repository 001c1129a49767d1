"""What users type: the commands, a large corpus, and pytest on a suite without claims."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from timing import Row, timed

from pytest_claims.fixtures.neurons.corpus import RAID_GENERATORS
from pytest_claims.fixtures.neurons.experiments import Experiments

BUNDLED = Path(__file__).resolve().parent.parent / "reports/bundled"
CLI = (sys.executable, "-c", "from pytest_claims.cli import main; main()")
READ = """
import pathlib, sys
from pytest_claims.fixtures.neurons.corpus import read_corpus
read_corpus(pathlib.Path(sys.argv[1]))
"""
N_SOURCES = 13_400  # as in RAID, with 35 texts for each


def rows(real: Experiments) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def run(*command: object) -> tuple[float, float]:
            """Seconds, and gigabytes at the peak."""
            child = subprocess.Popen(list(map(str, command)), cwd=folder, stdout=subprocess.DEVNULL)
            (_, status, usage), seconds = timed(lambda: os.wait4(child.pid, 0))
            if status:
                raise RuntimeError(f"{command} failed")
            return seconds, usage.ru_maxrss * 1024 / 1e9

        yield Row("`accept`, which renders a whole report", run(*CLI, "accept", BUNDLED, "copy")[0])
        yield Row("`diff`", run(*CLI, "diff", BUNDLED, "copy")[0])
        yield Row("`list`", run(*CLI, "list")[0])

        (folder / "test_other.py").write_text("def test_nothing(): pass")
        pytest = (sys.executable, "-m", "pytest", "--disable-plugin-autoload")
        times = [[run(*pytest, *own)[0] for own in (["-pclaims"], [])] for _ in range(15)]
        yield Row("What the plugin adds to another suite", float(np.subtract(*np.median(times, 0))))

        path = folder / "corpus.csv"
        for copy in range(10):
            # Of the rows beyond RAID's unattacked ones, some are attacked and some are just more.
            _append_raid(path, real, copy, attack="synonym" if copy % 2 else "none")
            if copy in (0, 9):
                seconds, peak = run(sys.executable, "-c", READ, path)
                yield Row(
                    f"Reading {path.stat().st_size / 1e9:.1f} GB, with a peak of {peak:.2f} GB",
                    seconds,
                )


def _append_raid(path: Path, real: Experiments, copy: int, attack: str) -> None:
    texts = real.corpus.texts["text"].str.repeat(20).str[:1650]
    models = ["human", *np.resize(list(RAID_GENERATORS), 34)]
    for i, model in enumerate(models):
        sources = np.arange(N_SOURCES)
        bodies = texts.iloc[sources % len(texts)].tolist()
        table = pd.DataFrame(
            {"model": model, "attack": attack, "source_id": sources, "domain": sources % 8}
        )
        table["generation"] = [f"{copy} {i} {n} {body}" for n, body in enumerate(bodies)]
        table.to_csv(path, mode="a", header=not path.exists(), index=False)
