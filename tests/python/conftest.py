import random
import subprocess
import sys
from pathlib import Path

import pytest

MODELS = Path(__file__).resolve().parents[1] / "models"
WORDS = [
    "the",
    "a",
    "red",
    "boat",
    "left",
    "harbour",
    "early",
    "late",
    "fog",
    "over",
    "bay",
    "we",
    "like",
    "tea",
    "and",
    "jam",
]


@pytest.fixture
def models():
    """The folder of the tiny models."""
    return MODELS


@pytest.fixture
def sentences():
    """Sixty references, and two systems that garble them more and less."""
    draw = random.Random(7)
    references = [" ".join(draw.choices(WORDS, k=draw.randint(5, 12))) for _ in range(60)]

    def garbled(share):
        def word(right):
            return draw.choice(WORDS) if draw.random() < share else right

        return [" ".join(map(word, reference.split())) for reference in references]

    return references, garbled(0.4), garbled(0.2)


@pytest.fixture
def python(tmp_path):
    """Runs a program in a fresh interpreter, and returns what it prints."""

    def run(program, *flags):
        command = [sys.executable, *flags, "-c", program]
        done = subprocess.run(
            command, cwd=tmp_path, capture_output=True, text=True, timeout=120, check=False
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return run
