"""`python -m tests.support.killing N ARGS`: N runs in a folder, each killed once and run again.

Runs are forked, so that torch is imported once. It prints a line of JSON for each kill.
"""

import json
import os
import random
import signal
import sys
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import matplotlib.figure  # noqa: F401
import pytest
import sae_lens  # noqa: F401
import sklearn.linear_model  # noqa: F401
import transformer_lens.model_bridge.sources.transformers  # noqa: F401

from pytest_claims import Journal
from pytest_claims.fixtures.sae import model_with_saes
from pytest_claims.fixtures.sae.training import Recipe

STAGES = ("Download", "activations", "SAE training", "Probes", "report", "residuals", "cache")


def run(name, stage=None, step=0):
    """It kills itself at that step of that stage. A run that ends says how many steps each had."""
    if pid := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    steps, progress, write = Counter(), Journal.progress, Path.write_bytes

    def tick(label):
        found = next((known for known in STAGES if label.endswith(known)), "other")
        steps[found] += 1
        if (found, steps[found]) == (stage, step):
            os.kill(os.getpid(), signal.SIGKILL)

    @contextmanager
    def watched(self, label, *args):
        with progress(self, label, *args) as advance:
            yield lambda n: (tick(label), advance(n))

    def torn(path, content):
        write(path, content[: len(content) // 2])
        tick("report" if path.parent.name == "report" else "cache")
        return write(path, content)

    Journal.progress, Path.write_bytes = watched, torn
    model_with_saes.RECIPE = Recipe(
        n_features=64, k=8, n_steps=100, batch_size=64, learning_rate=1e-2
    )
    os.environ["TARGET"] = f"{name}/download"
    os.dup2(os.open(f"{name}.log", os.O_WRONLY | os.O_CREAT), 1)
    status = pytest.main(
        [*sys.argv[2:], f"--claims-cache={name}/cache", f"--claims-report={name}/report"]
    )
    Path(f"{name}.steps").write_text(json.dumps(steps))
    sys.stdout.flush()
    os._exit(status)


def main():
    def report(name):
        return json.loads(Path(name, "report/report.json").read_text("utf-8"))

    def n_encoded(name):
        stages = report(name)["run"]["stages"].items()
        return sum(
            s["computed"] for label, s in stages if label.endswith(("activations", "residuals"))
        )

    run("whole")
    steps, rng = json.loads(Path("whole.steps").read_text()), random.Random(0)
    steps["Download"] = 39  # the number of chunks varies, but none is over 64 kB
    for i in range(int(sys.argv[1])):
        stage, name = STAGES[i % len(STAGES)], f"kill{i}"
        step = rng.randint(1, steps[stage])
        found = {"stage": stage, "step": step, "status": run(name, stage, step)}
        found["left_a_report"] = Path(name, "report/report.json").exists()
        run(name)
        found["same"] = report(name)["claims"] == report("whole")["claims"]
        found["saved"] = n_encoded("whole") - n_encoded(name)
        print(json.dumps(found), flush=True)


if __name__ == "__main__":
    main()
