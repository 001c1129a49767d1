"""A seeded state machine over run, edit, crash, filter and accept, against a model of the guard."""

import itertools
import os

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from pytest_claims.record import RecordError, read_report

# Each version of a claim differs from every other in a way that the guard must see.
HOLDS = "expect.effect('e', Estimate(5, 4, 6), above=0)\n    "
VERSIONS = {
    "usual": HOLDS + "expect.table('t', [{'x': 1}]); expect.record(v=1); assert 2 > 1",
    "moved": HOLDS.replace("5, 4, 6", "9, 8, 10")
    + "expect.table('t', [{'x': 1}]); expect.record(v=1); assert 2 > 1",
    "wide": HOLDS.replace("4, 6", "-4, 14")
    + "expect.table('t', [{'x': 1}]); expect.record(v=1); assert 2 > 1",
    "cell": HOLDS + "expect.table('t', [{'x': 9}]); expect.record(v=1); assert 2 > 1",
    "recorded": HOLDS + "expect.table('t', [{'x': 1}]); expect.record(v=9); assert 2 > 1",
    "loosened": HOLDS + "expect.table('t', [{'x': 1}]); expect.record(v=1); assert 2 > 0",
    "refuted": HOLDS + "expect.table('t', [{'x': 1}]); expect.record(v=1); assert 0 > 1",
}
CRASHES = {
    "error": "1 / 0",
    "exit": "pytest.exit('', 0)",
    "syntax": "(",
    "kill": "import os; os._exit(9)",
}
FOREIGN = ("report.md", "reports/latest/mine.md", "reports/latest/previous/a.json", "base/notes.md")
NAMES = st.sampled_from("abc")


class Guarded(RuleBasedStateMachine):
    def __init__(self, project):
        super().__init__()
        self.project = project
        self.current = dict.fromkeys("abc", "usual")
        self.n_comments = 0
        for name in FOREIGN:
            (path := project.path / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_text("mine")
        (project.path / "pytest.ini").touch()
        self.write()
        project.record()
        self.accepted = dict(self.current)
        self.offered, self.gone = dict(self.current), set()  # what `accept` would take and drop
        self.whole = read_report(project.path / "reports/latest")

    def write(self, crash=None):
        bodies = {name: VERSIONS[version] for name, version in self.current.items()}
        bodies |= {"z": CRASHES[crash]} if crash else {}
        comment = "  # again" * self.n_comments
        claims = (
            f'@claim("s.{name}")\ndef test_claim_{name}(expect):\n'
            f'    "It holds."\n    {body}{comment}\n'
            for name, body in bodies.items()
        )
        self.project.write("def test_unit(): pass\n" + "".join(claims))

    @rule(name=NAMES, version=st.sampled_from([*VERSIONS, "deleted"]))
    def edit(self, name, version):
        self.current[name] = version
        self.current = {k: v for k, v in self.current.items() if v != "deleted"}

    @rule(addopts=st.sampled_from(["", "--ignore=notebooks", "-m 'not gpu'"]))
    def edit_harmlessly(self, addopts):
        self.n_comments += 1
        (self.project.path / "pytest.ini").write_text(f"[pytest]\naddopts = {addopts}")

    @rule(only=st.none() | NAMES)
    def run(self, only):
        self.write()
        status = self.project.guard(*(["-k", f"claim_{only}"] if only else [])).ret
        ran = {k: v for k, v in self.current.items() if only in (None, k)}
        gone = self.accepted.keys() - self.current.keys()
        is_broken = any(
            self.accepted[name] != version if name in self.accepted else version == "refuted"
            for name, version in ran.items()
        )
        assert (status != 0) == bool(is_broken or gone or not ran)
        assert set(self.project.verdicts) == {f"s.{name}" for name in ran}
        self.offered, self.gone = ran, gone
        if ran and not only:
            self.whole = read_report(self.project.path / "reports/latest")

    @rule(how=st.sampled_from(sorted(CRASHES)))
    def crash(self, how):
        self.write(crash=how)
        run = self.project.pytester.runpytest_subprocess if how == "kill" else self.project.run
        assert run("--claims-baseline=base").ret != 0
        self.offered = {}

    @rule()
    def accept(self):
        try:
            self.project.accept()
        except RecordError:
            assert not self.offered
        else:
            assert self.offered
            self.accepted = {k: v for k, v in self.accepted.items() if k not in self.gone}
            self.accepted |= self.offered

    @invariant()
    def nothing_is_lost(self):
        path = self.project.path
        assert all((path / name).read_text() == "mine" for name in FOREIGN)
        assert {c.id for c in read_report(path / "base").claims} == {
            f"s.{k}" for k in self.accepted
        }
        assert self.whole in map(read_report, path.glob("reports/**/report.json"))


def test_the_guard_is_red_when_and_only_when_something_broke(project, monkeypatch):
    """CLAIMS_HISTORIES=100 tries more."""
    numbers = itertools.count()

    def fresh():
        project.path = project.pytester.mkdir(f"history{next(numbers)}")
        monkeypatch.chdir(project.path)
        return Guarded(project)

    n = int(os.environ.get("CLAIMS_HISTORIES", "10"))
    chosen = settings(
        max_examples=n, stateful_step_count=25, suppress_health_check=list(HealthCheck)
    )
    run_state_machine_as_test(fresh, settings=chosen)
