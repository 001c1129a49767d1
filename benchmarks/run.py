"""Time this package beside its peers, on the same inputs in one run, and check that they agree.

It needs the extra [benchmarks], and takes real activations from the cache of `pytest claims/`.
Each part has a process of its own, so that its memory is its own.
"""

import argparse
import importlib
import subprocess
import sys

from evidence import add_arguments, experiments_for

PARTS = (
    "encoders",
    "activations",
    "interventions",
    "probes",
    "whole_paper",
    "features",
    "growth",
    "commands",
    "reports",
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_arguments(parser)
    parser.add_argument("parts", nargs="*", help=f"default: {', '.join(PARTS)}")
    parser.add_argument("--here", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if unknown := set(args.parts) - set(PARTS):
        parser.error(f"{min(unknown)} is none of {', '.join(PARTS)}")
    failed = False
    if args.here:
        for row in importlib.import_module(args.parts[0]).rows(experiments_for(args)):
            print(row, flush=True)
            failed |= not row.agrees
    else:
        print(
            "| Work | Ours | Peer | Theirs | Ratio | Agreement |\n" + "|---" * 6 + "|", flush=True
        )
        for part in args.parts or PARTS:
            command = [sys.executable, __file__, part, "--here", f"--corpus={args.corpus}"]
            failed |= subprocess.run(command).returncode != 0
    sys.exit(failed)


if __name__ == "__main__":
    main()
