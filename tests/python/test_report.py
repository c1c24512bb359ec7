"""What a report offers, and how bad keywords are refused."""

import html
import json
import pickle
from html.parser import HTMLParser

import measurand as md
import numpy as np
import pytest


@pytest.fixture
def report():
    return md.classify([1, 1, 1, 0, 0], score=[0.9, 0.8, 0.3, 0.6, 0.1], items=True)


def test_metrics(report):
    assert report["recall"].value == float(report["recall"]) == 2 / 3
    assert f"{report['recall']:.1%}" == "66.7%"
    # Wilson's interval for 2 of 3.
    assert report["recall"].interval == pytest.approx((0.20766, 0.93851), abs=1e-5)
    assert report.classes[0]["recall"].value == report.classes["0"]["recall"].value == 1 / 2
    assert "f1" in report and "bleu" not in report
    with pytest.raises(KeyError, match="roc_auc.*f1"):
        report["f2"]
    with pytest.raises(KeyError, match=r"report.systems\['a'\]"):
        md.classify([0, 1], {"a": [0, 1], "b": [1, 1]})["f1"]


def test_scores_are_plain_floats_and_leave_out_what_is_undefined():
    report = md.classify([1, 1], score=[0.2, 0.9])
    assert report["roc_auc"].value is None and "one class" in report["roc_auc"].undefined
    assert "roc_auc" not in report.scores()
    assert {type(value) for value in report.scores().values()} == {float}
    with pytest.raises(ValueError, match="undefined"):
        float(report["roc_auc"])


def test_saving(report, tmp_path):
    for ending, mark in [("html", "<svg"), ("tex", "tabular"), ("md", "|"), ("txt", str(report))]:
        report.save(tmp_path / f"report.{ending}")
        assert mark in (tmp_path / f"report.{ending}").read_text()
    report.save(tmp_path / "report.json")
    saved = (tmp_path / "report.json").read_text()
    assert json.loads(saved) == report.to_dict() == md.Report.from_json(saved).to_dict()
    with pytest.raises(ValueError, match=r"\.html"):
        report.save(tmp_path / "report.docx")
    with pytest.raises(FileNotFoundError):
        report.save(tmp_path / "absent" / "report.html")


def test_a_pickle_keeps_everything(report):
    again = pickle.loads(pickle.dumps(report))
    assert again.to_dict() == report.to_dict()
    assert again.render("html") == report.render("html")
    assert list(again.per_item()["correct"]) == [1, 1, 0, 0, 1]
    assert pickle.loads(pickle.dumps(report["f1"])).value == 2 / 3


def test_a_notebook_gets_one_frame_and_nothing_else():
    report = md.text(predictions=['"><script>x</script>'], references=["a b"])
    tags = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(report._repr_html_())
    [(tag, attributes)] = tags
    assert (tag, attributes["sandbox"]) == ("iframe", "allow-scripts")
    assert attributes["srcdoc"] == report.render("html")
    assert html.escape("<script>x") in attributes["srcdoc"]


def test_the_page_of_bertscore_is_that_of_the_command_line(measurand, models, tmp_path):
    pair = ["--ref-text", "the red boat", "--pred-text", "a boat left", "--names", "predictions"]
    measurand("bertscore", *pair, "--model", models / "bert", "--layer", 1, "--html", "page.html")
    options = {"metrics": "bertscore", "model": md.load_model(models / "bert", layer=1)}
    report = md.text(predictions=["a boat left"], references=["the red boat"], **options)
    assert pickle.loads(pickle.dumps(report)).render("html") == (tmp_path / "page.html").read_text()


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"pos_label": 1}, TypeError, "pos_label.*intervals.*positive"),
        ({"metrics": None}, TypeError, "metrics"),
        ({"intervals": "no"}, TypeError, "`intervals`"),
        ({"resamples": 1.5}, TypeError, "`resamples`.*whole number"),
        ({"resamples": -1}, ValueError, "`resamples`"),
        ({"missing": "skip"}, ValueError, "`missing`.*wrong.*drop"),
        ({"confidence": 95}, ValueError, "`confidence` is 95"),
        ({"threshold": float("nan")}, ValueError, "finite"),
        ({"strict": True}, ValueError, "`strict=True` applies to `spans=True`"),
        ({"require": "--f1"}, ValueError, '`require` "--f1"'),
    ],
)
def test_bad_keywords(options, error, words):
    with pytest.raises(error, match=words):
        md.classify([0, 1], [0, 1], **options)


def test_keywords_take_the_types_that_people_have():
    options = {"positive": np.int64(0), "labels": np.array([1, 0]), "seed": 2**64 - 1, "beta": None}
    assert md.classify([0, 0, 1], [0, 1, 1], **options)["recall"].value == 1 / 2
    assert md.classify([True, False], [True, True], positive=False)["recall"].value == 0


def test_missing_files(tmp_path):
    for call in [md.Classification.from_files, md.merge, md.ngram, md.load_model]:
        with pytest.raises(FileNotFoundError, match="absent"):
            call(tmp_path / "absent.arpa")
    with pytest.raises(FileNotFoundError, match="no model folder"):
        md.load_model(tmp_path / "absent")
    (tmp_path / "heard.txt").write_text("a b\n")
    with pytest.raises(ValueError, match="a file of it with `references`"):
        md.Text.from_files(tmp_path / "heard.txt")


def test_nothing_is_saved_over_a_file_that_was_scored(tmp_path):
    (tmp_path / "p.csv").write_text("truth,pred\n1,1\n0,1\n")
    tally = md.Classification().merge(md.Classification.from_files(tmp_path / "p.csv"))
    for save in [tally.save, tally.report().save]:
        with pytest.raises(ValueError, match="input of this run"):
            save(tmp_path / "p.csv")


def test_a_model_of_another_library_is_pointed_to_its_output():
    with pytest.raises(TypeError, match="logits="):
        md.perplexity(["a"], model=object())
    with pytest.raises(TypeError, match="bertscore_of_embeddings"):
        md.Text(metrics="bertscore", model=object())
