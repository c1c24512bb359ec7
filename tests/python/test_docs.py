"""The Python examples of the manual run, and give what it says."""

import doctest
import importlib
import pickle
import re
import sys
import threading
import types
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import measurand as md
import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = [path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if path.exists()]
ROWS = re.findall(
    r"^\| `(.+?)` \| `(.+)` \|$", (ROOT / "docs/migrating.md").read_text(), re.MULTILINE
)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, models):
    """A folder with the examples, in which tiny models stand in for the real ones."""
    links = {
        "examples": ROOT / "examples",
        "gpt2": models / "gpt2",
        "roberta-large": models / "roberta",
    }
    for name, target in links.items():
        (tmp_path / name).symlink_to(target)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "pycon")], ids=lambda p: p.name)
def test_sessions(page):
    text = "\n".join(blocks(page, "pycon"))
    session = doctest.DocTestParser().get_doctest(text, {}, page.name, str(page), 0)
    assert doctest.DocTestRunner().run(session).failed == 0


def test_docstring():
    assert doctest.testmod(md) == (0, 2)


@pytest.mark.parametrize(("theirs", "ours"), ROWS)
def test_replacements(theirs, ours, sentences):
    refs, hyps, more = sentences
    draw = np.random.default_rng(0)
    names = {
        **vars(importlib.import_module("sklearn.metrics")),
        **dict(zip(["y", "pred"], draw.integers(0, 2, (2, 40)), strict=True)),
        **dict(zip(["p", "w"], draw.random((2, 40)), strict=True)),
        "refs": refs,
        "hyps": hyps,
        "more": more,
        "ref": refs[0],
        "hyp": hyps[0],
        "tags": [["B-X", "O", "B-Y"]],
        "guesses": [["B-X", "O", "O"]],
        "name": "roberta-large",
    }
    imports = "import jiwer, sacrebleu, seqeval.metrics, measurand as md"
    exec(f"{imports}\nfrom rouge_score.rouge_scorer import RougeScorer", names)  # noqa: S102
    value = eval(ours, names)
    # evaluate downloads its metrics, and bert-score needs torch.
    if theirs.startswith(("load(", "metric.", "bert_score.")):
        assert value
    else:
        assert value == pytest.approx(eval(theirs, names))


def test_the_trainer_example_decodes_padded_ids():
    def batch_decode(rows, skip_special_tokens):
        return [" ".join(f"w{id}" for id in row if id != 0) for row in rows]

    tokenizer = types.SimpleNamespace(pad_token_id=0, batch_decode=batch_decode)
    example = {"md": md, "np": np, "tokenizer": tokenizer}
    [block] = [each for each in blocks(ROOT / "docs/python.md", "python") if "decode" in each]
    exec(block, example)  # noqa: S102
    ids = {"predictions": np.array([[5, 6, 0]]), "label_ids": np.array([[5, 7, -100]])}
    assert example["compute_metrics"](types.SimpleNamespace(**ids))["rouge1"] == 0.5


RANKS = next(block for block in blocks(ROOT / "docs/python.md", "python") if "dist." in block)
LOGITS, LABELS = np.random.default_rng(1).normal(size=(5, 8, 3)), np.arange(40).reshape(5, 8) % 3


def test_ranks_with_a_stand_in(monkeypatch):
    rank, barrier, sent = threading.local(), threading.Barrier(3), {}

    def all_gather_object(shards, tally):
        sent[rank.number] = pickle.dumps(tally)
        barrier.wait(60)
        shards[:] = [pickle.loads(sent[number]) for number in range(3)]

    dist = types.SimpleNamespace(
        get_rank=lambda: rank.number, get_world_size=lambda: 3, all_gather_object=all_gather_object
    )
    monkeypatch.setitem(sys.modules, "torch", types.SimpleNamespace(distributed=dist))
    monkeypatch.setitem(sys.modules, "torch.distributed", dist)
    example = {}
    exec(RANKS, example)  # noqa: S102

    def run(number):
        rank.number = number
        return example["evaluate"](np.negative, list(zip(LOGITS, LABELS, strict=True))).scores()

    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(run, range(3)))
    assert results == [pytest.approx(md.classify(LABELS, logits=-LOGITS).scores())] * 3


def test_ranks_with_torch(python, tmp_path):
    if importlib.util.find_spec("torch") is None:
        pytest.skip("torch is not installed")
    program = f"""{RANKS}
import os, torch
os.environ["GLOO_SOCKET_IFNAME"] = "lo"
rank = int(os.fork() == 0)
dist.init_process_group("gloo", "file://{tmp_path}/store", rank=rank, world_size=2)
batches = list(zip(torch.tensor({LOGITS.tolist()}), torch.tensor({LABELS.tolist()})))
report = evaluate(torch.neg, batches)
dist.destroy_process_group()
if rank == 0:
    print(report["log_loss"].value, os.wait()[1])
"""
    loss, status = python(program).splitlines()[-1].split()
    assert status == "0"
    assert float(loss) == pytest.approx(md.classify(LABELS, logits=-LOGITS)["log_loss"].value)
