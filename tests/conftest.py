import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]


@pytest.fixture
def binary():
    return Path(os.environ.get("MEASURAND", ROOT / "target/release/measurand")).resolve()


@pytest.fixture
def measurand(binary, tmp_path):
    """Runs the binary in the test's folder and returns its JSON report."""

    def run(*arguments):
        command = [binary, *map(str, arguments), "--format", "json"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)
        assert done.returncode == 0, done.stderr.decode()
        return json.loads(done.stdout)

    return run
