"""Seeded random tables, scored by the command and by scikit-learn, seqeval and SciPy."""

import csv
import json

import numpy as np
import pytest
from scipy import special, stats
from seqeval import metrics as seqeval
from seqeval.scheme import IOB2, IOBES
from sklearn import metrics
from sklearn.calibration import calibration_curve

pytestmark = pytest.mark.filterwarnings("ignore")
SEEDS = range(12)
AVERAGES = ["macro", "micro", "weighted"]


@pytest.fixture
def classify(measurand, tmp_path):
    """Writes the columns as CSV and returns the report on them."""

    def run(columns, *flags):
        columns = {name: column for name, column in columns.items() if column is not None}
        with open(tmp_path / "table.csv", "w", newline="") as file:
            csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])
        weight = ["--weight", "weight"] if "weight" in columns else []
        return measurand("classify", "table.csv", *weight, *flags)

    return run


def check(scores, expected):
    for name, value in expected.items():
        found = scores["metrics"][name]["value"]
        wanted = None if np.isnan(value) else pytest.approx(value, rel=1e-9, abs=1e-12)
        assert found == wanted, name


def weights(random, seed, rows):
    return random.lognormal(size=rows) if seed % 2 else None


def noisy(random, truth, classes):
    others = random.integers(classes, size=len(truth))
    return np.where(random.random(len(truth)) < 0.6, truth, others)


def averages(truth, pred, **options):
    expected = {}
    for average in AVERAGES:
        values = metrics.precision_recall_fscore_support(truth, pred, average=average, **options)
        names = [f"{average}_{name}" for name in ["precision", "recall", "f1"]]
        expected |= dict(zip(names, values, strict=False))
        jaccard = metrics.jaccard_score(truth, pred, average=average, **options)
        expected[f"{average}_jaccard"] = jaccard
    return expected


def label_metrics(truth, pred, weight):
    weighted = {"sample_weight": weight}
    return averages(truth, pred, **weighted) | {
        "accuracy": metrics.accuracy_score(truth, pred, **weighted),
        "balanced_accuracy": metrics.balanced_accuracy_score(truth, pred, **weighted),
        "mcc": metrics.matthews_corrcoef(truth, pred, **weighted),
        "kappa": metrics.cohen_kappa_score(truth, pred, **weighted),
    }


def score_metrics(truth, score, weight):
    weighted = {"sample_weight": weight}
    return {
        "roc_auc": metrics.roc_auc_score(truth, score, multi_class="ovr", **weighted),
        "average_precision": metrics.average_precision_score(truth, score, **weighted),
        "log_loss": metrics.log_loss(truth, score, **weighted),
        "brier": metrics.brier_score_loss(truth, score, **weighted),
    }


@pytest.mark.parametrize("seed", SEEDS)
def test_labels(classify, seed):
    random = np.random.default_rng(seed)
    rows, classes = [(12, 5), (300, 3), (3000, 40)][seed % 3]
    truth = random.integers(classes, size=rows) ** 2
    pred = np.where(random.random(rows) < 0.5, truth, random.integers(classes + 1, size=rows) ** 2)
    weight, fold = weights(random, seed, rows), np.arange(rows) % 2
    columns = {"truth": truth, "pred": pred, "weight": weight, "fold": fold}
    [system] = classify(columns, "--by", "fold", "--beta", 2)["systems"]

    weighted = {"sample_weight": weight}
    check(system, label_metrics(truth, pred, weight))
    for power in ["linear", "quadratic"]:
        kappa = metrics.cohen_kappa_score(truth, pred, weights=power, **weighted)
        check(system, {f"kappa_{power}": kappa})
    each = {"average": None, **weighted}
    by_class = {
        "precision": metrics.precision_score(truth, pred, zero_division=np.nan, **each),
        "recall": metrics.recall_score(truth, pred, zero_division=np.nan, **each),
        "fbeta": metrics.fbeta_score(truth, pred, beta=2, **each),
        "jaccard": metrics.jaccard_score(truth, pred, **each),
    }
    assert [int(scores["name"]) for scores in system["classes"]] == sorted({*truth, *pred})
    for index, scores in enumerate(system["classes"]):
        check(scores, {name: values[index] for name, values in by_class.items()})
    tn, fp, fn, _ = metrics.multilabel_confusion_matrix(truth, pred, **weighted).reshape(-1, 4).T
    check(system, {"macro_npv": np.mean(tn / (tn + fn))})
    check(system, {"micro_specificity": tn.sum() / (tn + fp).sum()})
    matrix = metrics.confusion_matrix(truth, pred, **weighted)
    cells = [[*at, matrix[at]] for at in zip(*matrix.nonzero(), strict=True)]
    np.testing.assert_allclose(system["confusion"]["cells"], cells)
    for group in system["groups"]:
        at = fold == int(group["name"])
        check(group, label_metrics(truth[at], pred[at], None if weight is None else weight[at]))


@pytest.mark.parametrize("seed", SEEDS[:4])
def test_listed_and_ignored_labels(classify, seed):
    random = np.random.default_rng(seed)
    truth = random.integers(5, size=200)
    pred = noisy(random, truth, 5)
    [system] = classify({"truth": truth, "pred": pred}, "--labels", "3,1,9")["systems"]
    check(system, averages(truth, pred, labels=[3, 1, 9]))
    [system] = classify({"truth": truth, "pred": pred}, "--ignore", 0)["systems"]
    check(system, averages(truth[truth > 0], pred[truth > 0], labels=[1, 2, 3, 4]))


@pytest.mark.parametrize(("seed", "rows"), [*((s, 400) for s in SEEDS), (0, 120_000), (1, 120_000)])
def test_binary_scores(classify, seed, rows):
    random = np.random.default_rng(seed)
    truth = (random.random(rows) < 0.3).astype(int)
    score = special.expit(random.normal(2 * truth - 1, 2)).round([5, 1, 2][seed % 3])
    weight = weights(random, seed, rows)
    [system] = classify({"truth": truth, "score": score, "weight": weight})["systems"]

    pred = (score >= 0.5).astype(int)
    check(system, score_metrics(truth, score, weight) | label_metrics(truth, pred, weight))
    ratios = metrics.class_likelihood_ratios(truth, pred, sample_weight=weight)
    check(system, dict(zip(["lr_positive", "lr_negative"], ratios, strict=True)))
    if weight is None:
        observed, stated = calibration_curve(truth, score, n_bins=10)
        sizes = np.bincount(np.searchsorted(np.linspace(0, 1, 11)[1:-1], score))
        check(system, {"ece": np.average(abs(observed - stated), weights=sizes[sizes > 0])})
        area = metrics.roc_auc_score(truth, score)
        interval = stats.norm.interval(0.95, area, delong_error(placements(truth, score)))
        assert system["metrics"]["roc_auc"]["interval"] == pytest.approx(interval, abs=1e-9)


def placements(truth, score):
    """For each class, the share of the other class that each of its rows is rightly ranked with."""
    ranks = stats.rankdata(score)
    sides = [truth == 1, truth == 0]
    return [(ranks[side] - stats.rankdata(score[side])) / (~side).sum() for side in sides]


def delong_error(sides):
    return np.sqrt(sum(side.var(ddof=1) / len(side) for side in sides))


def test_delong_and_mcnemar_compare_two_systems(classify):
    random = np.random.default_rng(5)
    truth = random.integers(2, size=300)
    a, b = (special.expit(random.normal(gap * (truth - 0.5))).round(2) for gap in [1, 1.4])
    report = classify({"truth": truth, "a": a, "b": b}, "--score", "a", "--score", "b")
    p_values = {
        comparison["name"]: comparison.get("p_value") for comparison in report["comparisons"]
    }

    gaps = [y - x for x, y in zip(placements(truth, a), placements(truth, b), strict=True)]
    z = abs(gaps[0].mean()) / delong_error(gaps)
    assert p_values["roc_auc"] == pytest.approx(2 * stats.norm.sf(z))
    right_a, right_b = ((score >= 0.5) == truth for score in [a, b])
    exact = stats.binomtest((right_a & ~right_b).sum(), (right_a != right_b).sum())
    assert p_values["accuracy"] == pytest.approx(exact.pvalue)


@pytest.mark.parametrize("seed", SEEDS[:6])
def test_chosen_thresholds_and_curves(classify, tmp_path, seed):
    random = np.random.default_rng(seed)
    truth = random.integers(2, size=200)
    columns = {"truth": truth, "score": random.normal(truth).round(1)}
    precision, recall, _ = metrics.precision_recall_curve(truth, columns["score"])
    fpr, tpr, thresholds = metrics.roc_curve(truth, columns["score"], drop_intermediate=False)
    for goal, name, best in [
        ("f1", "f1", np.nanmax(2 * precision * recall / (precision + recall))),
        ("youden", "balanced_accuracy", max(tpr - fpr + 1) / 2),
        ("recall>=0.8", "precision", max(precision[recall >= 0.8])),
        ("precision>=0.7", "recall", max(recall[precision >= 0.7])),
        ("specificity>=0.85", "recall", max(tpr[fpr <= 0.15 + 1e-12])),
    ]:
        report = classify(columns, "--choose-threshold", goal, "--curves", "curves.csv")
        check(report["systems"][0], {name: best})
    with open(tmp_path / "curves.csv") as file:
        rows = [row for row in csv.DictReader(file) if row["curve"] == "roc"]
    points = [[float(row[name]) for name in ["threshold", "x", "y"]] for row in rows]
    np.testing.assert_allclose(points, np.column_stack([thresholds, fpr, tpr]))


@pytest.mark.parametrize("seed", SEEDS)
def test_class_scores(classify, seed):
    random = np.random.default_rng(seed)
    classes, are_logits = 3 + seed % 4, seed % 3 == 0
    truth = random.integers(classes, size=300)
    logits = random.normal(1.5 * np.eye(classes)[truth])
    # Votes of a forest, which tie often.
    votes = random.multinomial(8, special.softmax(logits, axis=1)) / 8
    score = special.softmax(logits, axis=1) if are_logits else votes
    weight = weights(random, seed, len(truth))
    columns = {f"p_{at}": column for at, column in enumerate((logits if are_logits else votes).T)}
    flags = ["--class-scores", ",".join(columns), "--top-k", 2, *["--logits"] * are_logits]
    [system] = classify({"truth": truth, "weight": weight, **columns}, *flags)["systems"]

    top = metrics.top_k_accuracy_score(truth, score, k=2, sample_weight=weight)
    check(system, score_metrics(truth, score, weight) | {"top_k_accuracy": top})
    check(system, label_metrics(truth, score.argmax(axis=1), weight))


@pytest.mark.parametrize("seed", SEEDS[:6])
def test_multilabel(classify, seed):
    random = np.random.default_rng(seed)
    truth = (random.random((150, 4)) < 0.3).astype(int)
    score = special.expit(random.normal(2 * truth - 1.2))
    pred, weight = (score >= 0.5).astype(int), weights(random, seed, len(truth))
    weighted = {"sample_weight": weight}
    expected = averages(truth, pred, **weighted) | {
        "accuracy": metrics.accuracy_score(truth, pred, **weighted),
        "hamming_loss": metrics.hamming_loss(truth, pred, **weighted),
        "samples_f1": metrics.f1_score(truth, pred, average="samples", zero_division=1, **weighted),
    }
    for spell in [np.ndarray.tolist, lambda row: ";".join(np.array(list("abcd"))[row == 1])]:
        cells = {"truth": map(spell, truth), "pred": map(spell, pred), "row": range(len(truth))}
        check(classify(cells | {"weight": weight}, "--multilabel")["systems"][0], expected)

    columns = dict(
        zip(["a", "b", "c", "d", "p_a", "p_b", "p_c", "p_d"], [*truth.T, *score.T], strict=True)
    )
    flags = ["--multilabel", "--truth", "a,b,c,d", "--class-scores", "p_a,p_b,p_c,p_d"]
    expected["roc_auc"] = metrics.roc_auc_score(truth, score, **weighted)
    expected["average_precision"] = metrics.average_precision_score(truth, score, **weighted)
    check(classify(columns | {"weight": weight}, *flags)["systems"][0], expected)


@pytest.mark.parametrize("seed", SEEDS[:4])
@pytest.mark.parametrize(("prefixes", "scheme"), [("BI", IOB2), ("BIES", IOBES)])
@pytest.mark.parametrize("strict", [False, True])
def test_spans(measurand, tmp_path, seed, prefixes, scheme, strict):
    random = np.random.default_rng(seed)
    tags = np.array(["O", *(f"{prefix}-{kind}" for prefix in prefixes for kind in ["LOC", "PER"])])
    codes = [random.integers(len(tags), size=random.integers(1, 12)) for _ in range(80)]
    truth = [tags[sentence].tolist() for sentence in codes]
    pred = [tags[noisy(random, sentence, len(tags))].tolist() for sentence in codes]
    pairs = list(zip(truth, pred, strict=True))
    lines = ("".join(f"word {t} {p}\n" for t, p in zip(*pair, strict=True)) for pair in pairs)
    (tmp_path / "tags.conll").write_text("\n".join(lines))
    records = (json.dumps({"truth": true, "pred": predicted}) for true, predicted in pairs)
    (tmp_path / "tags.jsonl").write_text("\n".join(records))

    mode = {"mode": "strict", "scheme": scheme} if strict else {}
    report = seqeval.classification_report(truth, pred, output_dict=True, **mode)
    names = {"precision": "precision", "recall": "recall", "f1": "f1-score"}
    expected = {f"{a}_{ours}": report[f"{a} avg"][names[ours]] for a in AVERAGES for ours in names}
    flags = ["--strict", "--scheme", scheme.__name__] if strict else []
    for file in ["tags.conll", "tags.jsonl"]:
        [system] = measurand("classify", "--spans", file, *flags)["systems"]
        check(system, expected | {"accuracy": seqeval.accuracy_score(truth, pred)})
        counts = {scores["name"]: scores["count"] for scores in system["classes"]}
        assert counts == {kind: report[kind]["support"] for kind in ["LOC", "PER"]}


@pytest.mark.parametrize("flags", [[], ["--weight", "size"], ["--cluster", "patient"]])
def test_large_data_has_the_intervals_of_the_bootstrap(classify, flags):
    """`--test` asks for resampling where the delta method or the jackknife would stand in."""
    random = np.random.default_rng(1)
    patient = random.integers(2000, size=101_000)
    ease = random.uniform(0, 2, size=2000)[patient]
    truth, label = random.integers(2, size=len(ease)), random.integers(170, size=len(ease))
    columns = {"patient": patient, "size": random.lognormal(size=len(ease)).round(2)}
    columns |= {"sick": truth, "label": label}
    for name in "ab":
        columns[f"risk_{name}"] = special.expit(random.normal(ease * (truth - 0.5))).round(4)
        columns[name] = np.where(
            random.random(len(ease)) < ease / 2, label, noisy(random, label, 170)
        )
    for task, method, names in [
        ("--truth sick --score risk_a", "delta-method", ["average_precision", "log_loss"]),
        (
            "--truth sick --score risk_a --score risk_b",
            "delta-method",
            ["average_precision", "brier"],
        ),
        ("--truth label --pred a --pred b --by sick", "jackknife", ["macro_f1", "mcc"]),
    ]:
        quick = classify(columns, *task.split(), *flags)
        slow = classify(columns, *task.split(), *flags, "--test", "bootstrap")
        for name in names:
            assert quick["systems"][0]["metrics"][name]["interval_method"] == method
            for ours, theirs in zip(intervals(quick, name), intervals(slow, name), strict=True):
                assert ours == pytest.approx(theirs, abs=0.15 * (theirs[1] - theirs[0])), name


def intervals(report, name):
    differences = [entry for entry in report["comparisons"] if entry["name"] == name]
    return [entry["interval"] for entry in [report["systems"][0]["metrics"][name], *differences]]
