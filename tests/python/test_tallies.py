"""Accumulators give the one-call result however their items are batched, merged or saved."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import measurand as md
import numpy as np
import pytest

DRAW = np.random.default_rng(1)
LABELS, LOGITS = DRAW.integers(0, 4, (60, 3)), DRAW.normal(size=(60, 3, 4))
JOBS = ["labels", "class logits", "text", "bertscore", "transformer", "loaded", "token logits"]


@pytest.fixture(params=JOBS)
def job(request, sentences, models):
    """A function that makes an empty accumulator, and the columns for it."""
    references, predictions, _ = sentences
    pairs = {"predictions": predictions, "references": references}
    encoder = {"metrics": "bertscore", "model": md.load_model(models / "bert", layer=1)}
    kind, options, columns = {
        "labels": (md.Classification, {}, {"truth": LABELS[:, 0], "pred": LABELS[:, 1]}),
        "class logits": (md.Classification, {}, {"truth": LABELS, "logits": LOGITS}),
        "text": (md.Text, {"metrics": ["bleu", "wer"]}, pairs),
        "bertscore": (md.Text, encoder, pairs),
        "transformer": (md.Perplexity, {"model": models / "gpt2"}, {"texts": references}),
        "loaded": (md.Perplexity, {"model": md.load_model(models / "gpt2")}, {"texts": references}),
        "token logits": (md.Perplexity, {"shift": True}, {"logits": LOGITS, "targets": LABELS}),
    }[request.param]
    return lambda **more: kind(**options, **more), columns


def rows(columns, start, stop):
    return {name: values[start:stop] for name, values in columns.items()}


def test_batches_merges_and_pickles(job):
    make, columns = job
    expected = pytest.approx(make().update(**columns).report().scores(), rel=1e-6)
    first = make(seed=9).update(**rows(columns, 0, 25))
    second = make().update(**rows(columns, 25, 60))
    assert make().merge(first).merge(make()).merge(second).report().scores() == expected

    pickled = pickle.dumps(first)
    # The smallest weights here take over 80 kB.
    assert len(pickled) < 30_000
    for again in [pickle.loads(pickled), copy.deepcopy(first)]:
        report = again.update(**rows(columns, 25, 60)).report()
        assert report.scores() == expected
        assert report.to_dict()["resampling"]["seed"] == 9
    assert first.merge(pickle.loads(pickle.dumps(second))).report().scores() == expected


def test_state_files_are_those_of_the_command_line(job, measurand, tmp_path):
    make, columns = job
    make().update(**rows(columns, 0, 25)).save(tmp_path / "a.state")
    make().update(**rows(columns, 25, 60)).save(tmp_path / "b.state")
    expected = measurand("merge", "a.state", "b.state", "--save-state", "both.state")
    for states in [["a.state", "b.state"], ["both.state"]]:
        merged = md.merge(*(tmp_path / state for state in states))
        assert type(merged) is type(make())
        assert merged.report().to_dict() == expected


def test_items_follow_the_batches(job):
    make, columns = job
    tally = make(items=True).update(**rows(columns, 0, 25))
    items = tally.update(**rows(columns, 25, 60)).report().per_item()
    whole = make(items=True).update(**columns).report().per_item()
    assert list(items["item"]) == list(range(1, len(items["item"]) + 1))
    for name, values in whole.items():
        assert list(items[name]) == (
            pytest.approx(values, nan_ok=True) if values.dtype != object else list(values)
        )
    with pytest.raises(ValueError, match="items=True"):
        tally.merge(make().update(**columns)).report().per_item()


def test_a_refused_batch_adds_nothing():
    tally = md.Classification().update([0, 1], [0, 1])
    with pytest.raises(ValueError):
        tally.update([0, 1, 1], [1, 0, None])
    assert tally.report()["accuracy"].value == 1


def test_a_batch_of_binary_tokens_need_not_hold_padding():
    tally = md.Classification(ignore=-100)
    for labels in [[[0, 1, -100]], [[0, 1, 1]]]:
        tally.update(np.array(labels), np.array([[0, 1, 0]]))
    assert tally.report()["accuracy"].value == 4 / 5


def test_unlike_things_are_not_mixed():
    with pytest.raises(ValueError, match="different settings"):
        md.Classification(positive=1).merge(md.Classification(positive=0))
    with pytest.raises(ValueError, match="twice"):
        (tally := md.Classification()).merge(tally)
    with pytest.raises(TypeError, match="cannot merge"):
        md.Classification().merge(md.Text())
    with pytest.raises(ValueError, match="logits"):
        md.Classification().update([0, 1], score=[0.1, 0.9]).update([1], logits=[3.0])
    with pytest.raises(ValueError, match="logits"):
        md.Classification().update([0, 1], logits=[-1.0, 3.0]).update([1], score=[0.9])


def test_threads_may_share_a_tally():
    tally, labels = md.Classification(intervals=False), np.arange(50_000) % 3
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: tally.update(labels, labels).report(), range(16)))
    assert tally.report().systems["predictions"].count == 16 * 50_000
