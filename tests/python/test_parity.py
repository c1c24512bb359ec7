"""The package gives the report of the command line, and the values of the reference tools."""

import json
import math

import measurand as md
import numpy as np
import pandas as pd
import pytest
import sacrebleu
import seqeval.metrics
from scipy import special
from sklearn import metrics


def results(report):
    """A report without what says where its data came from."""
    report = report if isinstance(report, dict) else report.to_dict()
    return {name: part for name, part in report.items() if name != "inputs"}


@pytest.fixture
def table(tmp_path):
    draw = np.random.default_rng(5)
    truth = draw.integers(0, 2, 300)
    old, new = special.expit(draw.normal((2 * truth - 1) * np.array([[0.5], [1.5]])))
    frame = pd.DataFrame({"truth": truth, "old": old, "new": new})
    frame = frame.assign(a=(old > 0.5) * 1, b=(new > 0.5) * 1, w=draw.integers(1, 4, 300))
    frame = frame.assign(site=draw.choice(["x", "y"], 300), patient=draw.integers(0, 60, 300))
    frame.to_csv(tmp_path / "t.csv", index=False)
    return frame


def test_systems_groups_clusters_and_gates(measurand, table, tmp_path):
    flags = "--pred a --pred b --by site --cluster patient --weight w --seed 3 --beta 2 --explain"
    expected = measurand("classify", "t.csv", *flags.split(), "--require", "f1:not-worse")
    options = {"seed": 3, "beta": 2, "explain": True, "require": "f1:not-worse"}
    columns = {"by": table.site, "cluster": table.patient, "weight": table.w}
    for pred in [table[["a", "b"]], {"a": table.a, "b": table.b}]:
        assert results(md.classify(table.truth, pred, **columns, **options)) == results(expected)
    names = {"pred": ["a", "b"], "by": "site", "cluster": "patient", "weight": "w"}
    read = md.Classification.from_files(tmp_path / "t.csv", **names, **options)
    assert results(read.report()) == results(expected)
    assert not md.classify(table.truth, table.a, require=["f1>=0.99"]).passed


def test_scores_items_and_curves(measurand, table, tmp_path):
    flags = "--score old --score new --names A,B --items i.csv --curves c.csv"
    expected = measurand("classify", "t.csv", *flags.split())
    scores = {"old": table.old, "new": table.new}
    report = md.classify(table.truth, score=scores, names=["A", "B"], items=True, curves=True)
    assert results(report) == results(expected)
    assert report.per_item()["brier"] == pytest.approx(pd.read_csv(tmp_path / "i.csv").brier)
    assert report.per_item("B")["brier"] == pytest.approx((table.new - table.truth) ** 2)
    curve = pd.DataFrame(report.curves("A")).query("curve == 'roc'")
    x, y, thresholds = metrics.roc_curve(table.truth, table.old, drop_intermediate=False)
    assert np.allclose(curve[["x", "y", "threshold"]].T, [x, y, thresholds])


def test_a_threshold_chosen_on_validation_data(measurand, table, tmp_path):
    validation, test = table[:150], table[150:]
    validation.to_csv(tmp_path / "v.csv", index=False)
    test.to_csv(tmp_path / "t.csv", index=False)
    flags = "--score new --choose-threshold f1 --choose-on v.csv --names scores"
    options = {"choose_threshold": "f1", "choose_on": (validation.truth, validation.new)}
    report = md.classify(test.truth, score=test.new, **options)
    assert results(report) == results(measurand("classify", "t.csv", *flags.split()))
    options["choose_on"] = validation.truth, special.logit(validation.new)
    from_logits = md.classify(test.truth, logits=special.logit(test.new), **options)
    assert from_logits["f1"].value == report["f1"].value


def test_counts(measurand):
    report = md.classify(counts={"tp": 43, "fp": 7, "fn": 8, "tn": 33})
    assert results(report) == results(measurand("classify", "--counts", "tp=43,fp=7,fn=8,tn=33"))
    assert report.confusion_matrix() == (["0", "1"], [[33, 7], [8, 43]])
    with pytest.raises(TypeError, match="each of tp"):
        md.classify(counts={"tp": 43})


def test_spans():
    truth = [["B-PER", "I-PER", "O"], ["B-LOC", "O", "B-PER"]]
    pred = [["B-PER", "O", "O"], ["B-LOC", "O", "B-PER"]]
    for form in [list, np.array]:
        report = md.classify(form(truth), form(pred), spans=True)
        assert report["micro_f1"].value == pytest.approx(seqeval.metrics.f1_score(truth, pred))


def test_logits_as_a_trainer_hands_them_over():
    draw = np.random.default_rng(2)
    logits, labels = draw.normal(size=(6, 9, 5)).astype("f4"), draw.integers(0, 5, (6, 9))
    labels[:, 7:] = -100
    kept = labels != -100
    chances = special.softmax(logits.astype("f8"), -1)
    report = md.classify(labels, logits=logits, ignore=-100, by=list("aaabbb"))
    assert report["log_loss"].value == pytest.approx(metrics.log_loss(labels[kept], chances[kept]))
    right = (logits.argmax(-1) == labels)[:3][kept[:3]]
    assert report.groups["a"]["accuracy"].value == pytest.approx(right.mean())
    assert md.classify(labels, logits.argmax(-1), ignore=-100)["mcc"].value == report["mcc"].value
    with pytest.raises(ValueError, match=r"\(6, 5, 9\)"):
        md.classify(labels, logits=logits.transpose(0, 2, 1), ignore=-100)

    loss = metrics.log_loss(labels[:, 1:][kept[:, 1:]], chances[:, :-1][kept[:, 1:]])
    for form, tolerance in [(logits, 1e-6), (logits.tolist(), 1e-9), (logits.astype("f2"), 1e-3)]:
        report = md.perplexity(logits=form, targets=labels.tolist(), shift=True, ignore=-100)
        assert report["perplexity"].value == pytest.approx(math.exp(loss), tolerance)
    with pytest.raises(TypeError, match="shift"):
        md.perplexity(logits=logits, targets=labels)
    with pytest.raises(ValueError, match="shape"):
        md.perplexity(logits=logits, targets=labels.T, shift=True)
    with pytest.raises(ValueError, match="ignore"):
        md.perplexity(logits=logits, targets=labels, shift=True)


def test_log_probabilities():
    half, eighth = math.log(0.5), math.log(0.125)
    tokens = [{"token": "a", "logprob": half}, {"token": "b", "logprob": eighth}]
    for logprobs in [
        [half, eighth],
        [[None, half], np.array([eighth])],
        np.array([[half, np.nan], [np.nan, eighth]]),
        [{"choices": [{"logprobs": {"content": tokens}}]}],
    ]:
        assert md.perplexity(logprobs=logprobs)["perplexity"].value == pytest.approx(4)
    report = md.perplexity(["ab"], logprobs={"x": [[-1, -3]], "y": [[-1, -1]]}, log_base=2)
    assert report.scores()["x/bits_per_byte"] == pytest.approx(2)
    impossible = md.perplexity(logprobs=[[half], [-math.inf]], items=True)
    assert list(impossible.per_item()["perplexity"]) == [2, math.inf]


def test_text(measurand, sentences, tmp_path):
    references, old, new = sentences
    for name, lines in zip(["ref", "old", "new"], sentences, strict=True):
        (tmp_path / name).write_text("\n".join(lines) + "\n")
    names = "bleu,chrf++,ter,rouge,wer,cer,token_f1"
    flags = ["-m", names, "--stem", "--smooth", "floor", "--test", "randomization"]
    expected = measurand("text", "-r", "ref", "old", "new", *flags, "--items", "i.jsonl")
    options = {"metrics": names, "stem": True, "smooth": "floor", "test": "randomization"}
    systems = {"old": old, "new": new}
    report = md.text(predictions=systems, references=references, items=True, **options)
    assert results(report) == results(expected)
    items = [json.loads(line) for line in (tmp_path / "i.jsonl").read_text().splitlines()]
    assert list(report.per_item()["ter"]) == [item["ter"] for item in items]
    bleu = sacrebleu.corpus_bleu(new, [references], smooth_method="floor").score
    assert report.systems["new"]["bleu"].value == pytest.approx(bleu)


def test_bertscore_with_a_loaded_model(measurand, sentences, models, tmp_path):
    references, predictions, _ = sentences
    pd.DataFrame({"references": references, "predictions": predictions}).to_csv(tmp_path / "t.csv")
    flags = ["--model", models / "bert", "--layer", 2, "--idf", "--names", "predictions"]
    expected = measurand("bertscore", "t.csv", *flags)
    data = {"predictions": predictions, "references": references, "metrics": "bertscore"}
    model = md.load_model(models / "bert", layer=2)
    for options in [{"model": model}, {"model": models / "bert", "layer": 2}]:
        assert results(md.text(**data, **options, idf=True)) == results(expected)
    with pytest.raises(ValueError, match="`layer` cannot change a loaded model"):
        md.text(**data, model=model, layer=1)
    with pytest.raises(ValueError, match="encoder"):
        md.perplexity(references, model=model)


def test_bertscore_of_embeddings():
    draw = np.random.default_rng(4)
    predictions = [draw.normal(size=(tokens, 8)) for tokens in (3, 5)]
    references = [draw.normal(size=(tokens, 8)) for tokens in (4, 2)]

    def f1(*sides):
        one, other = (side / np.linalg.norm(side, axis=1, keepdims=True) for side in sides)
        precision, recall = (one @ other.T).max(1).mean(), (one @ other.T).max(0).mean()
        return 2 * precision * recall / (precision + recall)

    expected = list(map(f1, predictions, references))
    for form in [
        references,
        [[each, each] for each in references],
        [r.tolist() for r in references],
    ]:
        report = md.bertscore_of_embeddings(predictions=predictions, references=form, items=True)
        assert report.per_item()["bertscore"] == pytest.approx(expected, abs=1e-6)
    sides = {"predictions": [np.eye(2)], "references": [np.eye(2)[:1]]}
    weighted = md.bertscore_of_embeddings(**sides, prediction_weights=[[3, 1]])
    assert weighted["bertscore"].details["precision"] == pytest.approx(0.75)
    with pytest.raises(TypeError, match="padding"):
        md.bertscore_of_embeddings(predictions=np.ones((2, 3, 8)), references=references)


def test_transformer_perplexity(measurand, sentences, models, tmp_path):
    texts, prompts, _ = sentences
    pd.DataFrame({"text": texts, "ask": prompts}).to_csv(tmp_path / "t.csv")
    gpt2, llama = models / "gpt2", models / "llama"
    flags = ["--model", gpt2, "--model", llama, "--prompt", "ask", "--window", 64, "--names", "a,b"]
    expected = results(measurand("perplexity", "t.csv", *flags))
    for options in [
        {"model": [gpt2, llama], "names": "a,b"},
        {"model": {"a": md.load_model(gpt2), "b": llama}},
    ]:
        assert results(md.perplexity(texts, prompt=prompts, window=64, **options)) == expected
    with pytest.raises(ValueError, match="loaded model"):
        md.perplexity(texts, model=md.load_model(gpt2), arithmetic="fast")


def test_ngrams(measurand, sentences, tmp_path):
    corpus, texts, _ = sentences
    (tmp_path / "corpus.txt").write_text("\n".join(corpus))
    (tmp_path / "test.txt").write_text("\n".join(texts))
    report = measurand("perplexity", "test.txt", "--train", "corpus.txt", "--order", 2)
    expected = report["systems"][0]["metrics"]["perplexity"]["value"]
    for options in [
        {"train": corpus, "order": 2},
        {"train": tmp_path / "corpus.txt", "order": 2},
        {"model": md.ngram(tmp_path / "corpus.txt", order=2)},
        {"model": md.ngram(iter(corpus), order=2, output=tmp_path / "model.arpa.gz")},
        {"model": md.load_model(tmp_path / "model.arpa.gz")},
    ]:
        assert md.perplexity(texts, **options)["perplexity"].value == pytest.approx(expected)
    with pytest.raises(ValueError, match="input of this run"):
        md.ngram(tmp_path / "corpus.txt", output=tmp_path / "corpus.txt")
