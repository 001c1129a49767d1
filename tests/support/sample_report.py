"""A made-up report with every kind of result, for the tests of the renderings."""

from pytest_claims import Evidence, Expect, Study
from pytest_claims.analysis.intervals import Estimate
from pytest_claims.record import FORMAT, Claim, Report, Run

SCOPE = "in six small generators"
GENERATORS = (
    "gpt2-124m",
    "pythia-160m",
    "small-135m",
    "small-135m-chat",
    "small-360m",
    "tiny-chat",
)
STUDIES = [
    Study(
        id="neurons",
        title="AI-text detection neurons",
        citation=(
            "A Mechanistic Study of AI-Text Detection Neurons in Frozen BERT: Sparse Probing and "
            "Activation Patching on RAID (arXiv:2609.30287)"
        ),
        evidence=Evidence(
            name="bundled",
            key="48cc16aeec50" * 3,
            label="replication on independent data",
            limits="Short texts from small open generators, and none of the paper's own.",
        ),
    ),
    Study(
        id="sae",
        title="Specialist SAE features",
        citation='TheBuleGanteng, "A black box made less opaque (part 3)"',
        evidence=Evidence(name="bundled", key="0f" * 16, limits="Small SAEs, not the source's."),
    ),
]


def near(value, margin):
    return Estimate(value, value - margin, value + margin)


def result(claim_id, statement, *checks, **fields):
    """A judged result. Each check is a function of `expect`."""
    is_audit = "grade" in fields
    expect = Expect(own_data=is_audit, over="texts")
    for check in checks:
        check(expect)
    found = expect.judgement()
    is_control = fields.get("control_of") or fields.get("extension")
    known = {
        "kind": "audit" if is_audit else "control" if is_control else "claim",
        "audit": is_audit,
        "scope": "" if is_audit else SCOPE if claim_id[0] == "n" else "in small SAEs",
        "command": f"pytest --claims-only={claim_id}",
        "verdict": found.verdict,
        "reason": found.reason,
        "settle": found.settle,
        "checks": found.checks,
        "tables": list(expect.tables.values()),
        "plots": list(expect.plots.values()),
    }
    return Claim(id=claim_id, statement=statement, **known | fields)


def effect(value, name="it leads", margin=0.03):
    return lambda e: e.effect(name, near(value, margin), above=0, unit="pp")


def figure(name, measured, printed, unit="", **more):
    return lambda e: e.figure(name, measured, printed=printed, rel=0.1, unit=unit, **more)


def report(claims, **run):
    used = {claim.study for claim in claims}
    studies = [next((s for s in STUDIES if s.id == i), Study(id=i)) for i in sorted(used)]
    run = Run(evidence="bundled", started="2027-01-02T13:38:34+00:00", **run)
    claims = sorted(claims, key=lambda claim: claim.key)
    return Report(format=FORMAT, run=run, studies=studies, claims=claims)


def layers(expect):
    rows = [{"Layer": str(i), "Share [%]": near(0.02 + i / 150, 0.02)} for i in (1, 10, 11, 2, 3)]
    expect.table("By layer", rows)
    expect.plot("By layer", "line", "The share in each layer.", x="Layer", y="Share")


def headlines():
    for i, name in enumerate(GENERATORS):
        ratio = Estimate(718, 3, float("inf")) if i == 5 else near(9 + i, 3)
        yield result(
            "neurons.flip-ratio",
            "Patching the selected neurons flips the probe 10–16× as often as patching as many "
            "random ones.",
            effect(0.01 if i == 5 else 0.2),
            figure("flip ratio", ratio, (9.7, 15.7), "×"),
            subject=name,
            headline=True,
        )
        yield result(
            "neurons.stable-set",
            "Under 1% of BERT's CLS neurons are selected in fold after fold, and a probe on the "
            "selection alone keeps most of the detection accuracy.",
            effect(0.3 + i / 100, "the selection keeps most of the accuracy"),
            figure("stable neurons", 50 + i, (45, 62), incomparable="it depends on N"),
            subject=name,
            headline=True,
        )
    yield result(
        "neurons.layer-12",
        "Instruction-tuned generators have 30–36% of their stable neurons in BERT's last layer, "
        "and base generators 14% at most.",
        effect(0.04),
        figure("tuned share", near(0.108, 0.03), (0.30, 0.36), "%"),
        figure("base share", near(0.076, 0.02), (0, 0.14), "%"),
        layers,
        headline=True,
    )
    for i, family in enumerate(("gpt2", "pythia", "small")):
        yield result(
            "neurons.logo",
            "On a family of generators left out of training, a probe on the selected neurons "
            "reaches 86–94% of the accuracy of a probe on all of them.",
            effect(0.3),
            figure("accuracy kept", near(0.95 + i / 100, 0.015), (0.86, 0.94), "%"),
            subject=family,
            headline=True,
        )
    jaccard = "Specialist features follow form and not meaning: two forms of a topic share few."
    shown = (effect(0.2), figure("Jaccard", 0.137, 0.151))
    yield result("sae.jaccard", jaccard, *shown, subject="gpt2", headline=True)
    other = {"headline": True, "extension": True}
    yield result("sae.jaccard", jaccard, effect(-0.2), subject="other-lm", **other)
    unasked = {"verdict": "not-run", "asked": False, "reason": "run it with --thorough"}
    command = "pytest --claims-only=sae.jaccard --thorough"
    yield result("sae.jaccard", jaccard, subject="unasked-lm", command=command, **other | unasked)


def controls():
    rivals = {
        "neurons.flip-ratio": {"as many neurons of like variance": 0.12},
        "neurons.stable-set": {"as many random neurons": 0.06, "character n-grams": -0.05},
        "neurons.layer-12": {"generators relabelled at random": 0.01},
        "neurons.logo": {"random neurons": 0.05, "n-grams": 0.08, "word counts": 0.2},
        "sae.jaccard": {"word counts": 0.1},
    }
    for claim_id, leads in rivals.items():
        for i, (rival, lead) in enumerate(leads.items()):
            check = effect(lead, "the selection is ahead of its rival")
            said = f"It does better than {rival}."
            yield result(f"{claim_id}-rival{i}", said, check, control_of=claim_id, rival=rival)
    yield result("neurons.twins", "So do twins.", effect(0.01), control_of="neurons.layer-12")


def others():
    for i, name in enumerate(GENERATORS):
        yield result(
            "neurons.self-contained",
            "The set is self-contained: ablating all other neurons costs next to no accuracy.",
            figure("drop without the AUC set", near(0.01, 0.01), 0.01, "pp"),
            effect(-0.05 - i / 100 if i < 4 else 0.01, "the cost is small"),
            subject=name,
        )
    yield result("neurons.cav", "The cosine is 0.1.", effect(0.2), figure("cosine", 0.5, 0.1))
    for i in range(4):
        yield result(f"sae.more-{i}", "It rises with depth.", effect(0.2), figure("rise", 3, 1))
    for grade in ("material", "erratum", "wording"):
        yield result(f"neurons.audit.{grade}", "It adds up.", figure("total", 3, 4), grade=grade)
    yield result(
        "neurons.attacks",
        "It survives attacks.",
        verdict="not-run",
        reason="it needs attacked texts",
        command="pytest --claims-only=neurons.attacks --corpus=mine.csv --claims-attacked=FILE",
    )


def sample():
    return report([*headlines(), *controls(), *others()])
