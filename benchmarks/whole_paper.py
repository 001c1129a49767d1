"""All of the paper's analysis by its protocol, at full size, from activations on the disk."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from full_size import Noisy
from timing import Row, peak_gigabytes, timed

from pytest_claims import settings
from pytest_claims.analysis.neurons import ablation, grid, patching, univariate
from pytest_claims.analysis.neurons.breakdown import by_domain, worked_example
from pytest_claims.analysis.neurons.surface import top_by_weight
from pytest_claims.fixtures.cache import current_cache
from pytest_claims.fixtures.neurons import measurements, published
from pytest_claims.fixtures.neurons.corpus import corpus_of
from pytest_claims.fixtures.neurons.experiments import Experiments
from pytest_claims.fixtures.neurons.probe_experiment import ProbeExperiment
from pytest_claims.fixtures.neurons.reproduction import Reproduction


def main_run(run: ProbeExperiment) -> object:
    sweeps = run.measure(patching.sweep, forward=True), run.measure(patching.sweep, forward=False)
    return (
        run.detection,
        sweeps,
        run.measure(by_domain),
        run.measure(worked_example),
        run.measure(ablation.sweep),
    )


def rows(real: Experiments) -> Iterator[Row]:
    encoder, names = Noisy(real), published.GENERATORS
    pools = encoder.pools()
    with tempfile.TemporaryDirectory() as folder, settings.using(settings.Settings(Path(folder))):
        cache = current_cache()
        for name in pools.positions:
            cache.activations(encoder, list(pools.pool(name)["text"]))
        paper = Reproduction(Experiments(corpus_of(pools.table), encoder, names), pools)
        runs = paper.runs()
        stages: dict[str, Callable[[], object]] = {
            "six main runs": lambda: [main_run(run) for run in runs.values()],
            "the appendices": lambda: [
                (
                    run.measure(univariate.compare),
                    measurements.geometry_of(run),
                    paper.pool(name).measure(
                        measurements.surface_features, neurons=run.measure(top_by_weight)
                    ),
                )
                for name, run in runs.items()
            ],
            "five held-out families": lambda: [paper.held_out(f) for f in published.FAMILIES],
            "the grid's 3,240 fits": lambda: [
                paper.pool(name).measure(grid.measure) for name in names
            ],
        }
        total = 0.0
        for stage, work in stages.items():
            total += (seconds := timed(work)[1])
            yield Row(f"The paper: {stage}", seconds)
    yield Row(f"The paper: in all, with a peak of {peak_gigabytes():.1f} GB", total)
