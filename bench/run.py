"""Run the benchmark and print its table in Markdown. Each module of `suites` yields `cases`."""

from __future__ import annotations

import argparse
import importlib
import re
import sys
from pathlib import Path

from harness import ROOT, Case, Context, agree, measure

SUITES = sorted(path.stem for path in Path(__file__).with_name("suites").glob("[!_]*.py"))
HEADER = "| work | through | time | memory | fastest peer, or baseline | its time | ratio | target | remarks |"


def duration(seconds: float) -> str:
    if seconds < 1e-3:
        return f"{seconds * 1e6:.0f} µs"
    return f"{seconds * 1e3:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def times(ratio: float) -> str:
    return f"{ratio:.0f}x" if ratio >= 10 else f"{ratio:.2f}x"


def row(case: Case) -> str:
    ours = measure(case.ours)
    peers = sorted(map(measure, case.peers), key=lambda peer: peer.seconds)
    cells = [case.name, case.interface, duration(ours.seconds), f"{ours.megabytes:.0f} MB"]
    targets = []
    if peers:
        ratio = peers[0].seconds / ours.seconds
        cells += [peers[0].name, duration(peers[0].seconds), times(ratio)]
        if case.target:
            targets.append((f"{case.target:g}x", ratio >= case.target))
    else:
        cells += ["", "", ""]
    if case.most_megabytes:
        targets.append((f"{case.most_megabytes:.0f} MB", ours.megabytes <= case.most_megabytes))
    cells.append(", ".join(goal if met else f"**{goal} missed**" for goal, met in targets))

    remarks = [case.remark(ours)] if case.remark else []
    remarks += [f"{times(peer.seconds / ours.seconds)} {peer.name}" for peer in peers[1:]]
    for peer in peers:
        same = agree(ours, peer, case.tolerance)
        if same is None and ours.value is not None:
            remarks.append(f"{peer.name} has no such value")
        elif same is False:
            remarks.append(f"**{peer.name} gives {peer.value}, we give {ours.value}**")
    return "| " + " | ".join([*cells, "; ".join(remarks)]) + " |"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"of {', '.join(SUITES)} (default: all)")
    parser.add_argument("-k", default="", help="only rows in whose name this pattern is found")
    parser.add_argument("--data", type=Path, default=ROOT.parent / "shared/data")
    parser.add_argument("--scratch", type=Path, default=ROOT / "target/bench")
    options = parser.parse_args()
    options.scratch.mkdir(parents=True, exist_ok=True)
    context = Context(options.data.resolve(), options.scratch.resolve())

    failed = False
    for suite in options.suites or SUITES:
        print(f"\n### {suite}\n\n{HEADER}\n{'|---' * 9}|", flush=True)
        for case in importlib.import_module(f"suites.{suite}").cases(context):
            if not re.search(options.k, f"{case.name}, {case.interface}"):
                continue
            try:
                print(row(case), flush=True)
            except RuntimeError as error:
                failed = True
                print(f"{case.name}: {error}", file=sys.stderr)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
