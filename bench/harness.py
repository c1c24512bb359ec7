"""Times our side and its peers, each in a fresh process, and checks that they agree."""

from __future__ import annotations

import json
import math
import os
import subprocess
import sys
import tempfile
import textwrap
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BINARY = os.environ.get("MEASURAND", str(ROOT / "target/release/measurand"))
EXAMPLES = ROOT / "target/release/examples"
# These make an up-to-date NumPy pick slow kernels, which would flatter us.
UNSET = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
# A contender runs again until it has had this many turns, or this many seconds.
MOST_TURNS = 5
ENOUGH_SECONDS = 2.0


@dataclass(frozen=True)
class Context:
    """Where a suite finds public data sets, and where it may keep the inputs that it makes."""

    data: Path
    scratch: Path

    def made(self, name: str, make: Callable[[Path], object]) -> Path:
        """The scratch file `name`, which `make` writes unless an earlier run has."""
        path = self.scratch / name
        if not path.exists():
            draft = path.with_name(f"draft-{name}")
            make(draft)
            draft.rename(path)
        return path


@dataclass(frozen=True)
class Contender:
    """A command, and how to read its value and, if it times itself, its seconds."""

    name: str
    command: Sequence[str | Path]
    read: Callable[[str], tuple[float | None, float | None]]


@dataclass(frozen=True)
class Case:
    """One row of the table."""

    name: str
    interface: str
    ours: Contender
    peers: Sequence[Contender] = ()
    """Other tools or, where there is none, a baseline."""
    target: float | None = None
    """The least wanted ratio of the fastest peer's time to ours."""
    tolerance: float = 1e-9
    """How far a peer's value may be from ours: absolute below 1, relative above."""
    most_megabytes: float | None = None
    remark: Callable[[Measurement], str] | None = None
    """More to say of our run, such as its share of the FMA peak."""


@dataclass(frozen=True)
class Measurement:
    """A contender's best time and greatest peak memory over its turns."""

    name: str
    seconds: float
    megabytes: float
    value: float | None


def measurand(*arguments: str | Path, metric: str, name: str = "measurand") -> Contender:
    """Our command, timed as a whole process. Its value is the first system's `metric`."""

    def read(output: str) -> tuple[float | None, None]:
        return json.loads(output)["systems"][0]["metrics"][metric]["value"], None

    return Contender(name, [BINARY, *arguments, "--format", "json"], read)


def process(
    name: str, *command: str | Path, value: Callable[[str], float] | None = None
) -> Contender:
    """Any command, timed as a whole process. `value` finds its value in its output."""
    return Contender(name, command, lambda output: (value(output) if value else None, None))


def script(name: str, code: str) -> Contender:
    """A Python script that prints its value, timed as a whole process."""
    return process(name, sys.executable, "-c", textwrap.dedent(code), value=float)


def rust(*arguments: str | Path) -> Contender:
    """One call of our library, as `crates/measurand/examples/timed.rs` makes it."""
    return self_timed("measurand", EXAMPLES / "timed", *arguments)


def python(
    name: str, setup: str, timed: str, *, calls: int = 1, interpreter: str = sys.executable
) -> Contender:
    """Python code, of which only `timed` is timed: the mean of `calls` runs. It sets `value`."""
    program = "\n".join(
        [
            textwrap.dedent(setup),
            "import json as _json, time as _time",
            "_start = _time.perf_counter()",
            f"for _ in range({calls}):",
            textwrap.indent(textwrap.dedent(timed), "    "),
            f"_seconds = (_time.perf_counter() - _start) / {calls}",
            "print('\\n' + _json.dumps([None if value is None else float(value), _seconds]))",
        ]
    )
    return self_timed(name, interpreter, "-c", program)


def self_timed(name: str, *command: str | Path) -> Contender:
    """A command whose last line of output is the JSON list `[value, seconds]`."""

    def read(output: str) -> tuple[float | None, float]:
        value, seconds = json.loads(output.splitlines()[-1])
        return value, seconds

    return Contender(name, command, read)


_turns: dict[tuple[str | Path, ...], list[Measurement]] = {}


def measure(contender: Contender) -> Measurement:
    """Rows that share a command share its measurement."""
    turns = _turns.setdefault(tuple(contender.command), [])
    began = time.perf_counter()
    if not turns:
        while len(turns) < MOST_TURNS and time.perf_counter() - began < ENOUGH_SECONDS:
            turns.append(_take_turn(contender))
    seconds = min(turn.seconds for turn in turns)
    megabytes = max(turn.megabytes for turn in turns)
    return Measurement(contender.name, seconds, megabytes, turns[0].value)


def _take_turn(contender: Contender) -> Measurement:
    environment = {name: value for name, value in os.environ.items() if name not in UNSET}
    with tempfile.NamedTemporaryFile("r") as peak:
        # A direct child would start from this process's own peak memory; GNU time's does not.
        command = ["time", "--format=%M", f"--output={peak.name}", *contender.command]
        began = time.perf_counter()
        done = subprocess.run(command, capture_output=True, text=True, env=environment, check=False)
        whole = time.perf_counter() - began
        if done.returncode != 0:
            raise RuntimeError(f"{contender.name} failed: {done.stderr.strip()[-600:]}")
        kibibytes = int(peak.read())
    value, seconds = contender.read(done.stdout)
    return Measurement(contender.name, seconds or whole, kibibytes * 1024 / 1e6, value)


def agree(ours: Measurement, peer: Measurement, tolerance: float) -> bool | None:
    """Whether the values agree, unless one side has none."""
    if ours.value is None or peer.value is None:
        return None
    return math.isclose(ours.value, peer.value, rel_tol=tolerance, abs_tol=tolerance)
