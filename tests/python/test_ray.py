"""A real local Ray with two workers gives the report of one process."""

import os
import re
import tempfile
from pathlib import Path

import measurand as md
import numpy as np
import pytest

PAGE = Path(__file__).resolve().parents[2] / "docs/python.md"


@pytest.fixture(scope="module")
def data():
    """The module `ray.data`, on a cluster that speaks to nothing but loopback."""
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        # On Linux too, this keeps Ray to loopback. It is read on import.
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
        # Without this file, Ray asks the clouds' metadata servers where it is, statistics or not.
        Path(folder, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        patch.setenv("HOME", folder)
        patch.setenv("RAY_ENABLE_UV_RUN_RUNTIME_ENV", "0")
        ray = pytest.importorskip("ray")
        pytest.importorskip("ray.data")
        assert not ray._private.ray_constants.ENABLE_RAY_CLUSTER
        resources = {"num_cpus": 3, "num_gpus": 0, "object_store_memory": 200_000_000}
        ray.init("local", include_dashboard=False, _temp_dir=os.path.join(folder, "r"), **resources)
        ray.data.DataContext.get_current().enable_progress_bars = False
        yield ray.data
        ray.shutdown()


def test_the_example_of_the_manual(data):
    blocks = re.findall(r"^```python\n(.*?)^```", PAGE.read_text(), re.MULTILINE | re.DOTALL)
    example = {}
    exec(next(block for block in blocks if "import ray" in block), example)  # noqa: S102
    assert example["report"].systems["predictions"].count == 100


def test_logits_by_group(data):
    draw = np.random.default_rng(0)
    columns = {"truth": draw.integers(0, 3, 400), "logits": draw.normal(size=(400, 3))}
    columns["by"] = draw.choice(["a", "b"], 400)
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    dataset = data.from_items(rows, override_num_blocks=8)
    report = md.ray.evaluate(dataset, md.Classification(), workers=2, **{c: c for c in columns})
    expected = md.classify(**columns)
    assert report.groups["b"].scores() == pytest.approx(expected.groups["b"].scores())
    assert report["macro_f1"].interval == pytest.approx(expected["macro_f1"].interval)


def test_models(data, sentences, models):
    texts, corpus, _ = sentences
    model = {"gpt2": md.load_model(models / "gpt2"), "ngram": md.ngram(corpus)}
    dataset = data.from_items([{"text": text} for text in texts], override_num_blocks=6)
    report = md.ray.evaluate(dataset, md.Perplexity(model=model), texts="text", workers=2)
    assert report.scores() == pytest.approx(md.perplexity(texts, model=model).scores(), rel=1e-6)


def test_bad_data_raise_the_usual_error(data):
    dataset = data.from_items([{"a": 1, "b": 1}])
    with pytest.raises(ValueError, match="no column 'c'"):
        md.ray.evaluate(dataset, md.Classification(), truth="a", pred="c", workers=1)
    with pytest.raises(TypeError, match="guess"):
        md.ray.evaluate(dataset, md.Classification(), truth="a", guess="b")


def test_a_worker_loads_its_model_once(data, models, tmp_path):
    import pyarrow

    (tmp_path / "model").symlink_to(models / "bert")
    tally = md.Text(metrics="bertscore", model=tmp_path / "model", layer=1)
    worker = md.ray._Worker(tally, (), 1, {"predictions": "text", "references": "text"})
    table = pyarrow.table({"text": ["the red boat"]})
    first = worker.score(table).report().scores()
    (tmp_path / "model").unlink()
    assert worker.score(table).report().scores() == first
