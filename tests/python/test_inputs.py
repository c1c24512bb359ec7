"""Every kind of container gives the result of a plain list, or an error that says what is wrong."""

import array
import enum
import tracemalloc

import measurand as md
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn import metrics

TRUTH = [1, 0, 1, 1, 0, 1, 0, 1]
PRED = [1, 1, 0, 1, 0, 1, 0, 0]
F1 = 2 * 3 / (2 * 3 + 1 + 2)


def unaligned(values):
    return np.frombuffer(b"\0" + np.array(values, "i8").tobytes(), "i8", offset=1)


def of_dtype(dtype):
    return lambda values: np.array(values).astype(dtype)


NUMBERS = {
    "tuple": tuple,
    "generator": lambda values: (value for value in values),
    "floats": lambda values: [float(value) for value in values],
    "bools": lambda values: [bool(value) for value in values],
    "mixed": lambda values: [True, 0.0, *values[2:]] if values is TRUTH else values,
    "numpy scalars": lambda values: list(np.array(values, "f4")),
    "array": lambda values: array.array("h", values),
    **{
        code: of_dtype(code)
        for code in [
            "i1",
            "i2",
            "i4",
            "i8",
            "u1",
            "u2",
            "u4",
            "u8",
            "f2",
            "f4",
            "f8",
            "g",
            "?",
            "O",
            ">i4",
            ">f8",
        ]
    },
    "strided": lambda values: np.repeat(values, 3)[::3],
    "reversed": lambda values: np.array(values[::-1])[::-1],
    "unaligned": unaligned,
    "column": lambda values: np.array(values)[:, None],
    "odd bools": lambda values: (np.array(values, "u1") * 7).view(bool),
    "pandas": pd.Series,
    "pandas index": pd.Index,
    "pandas array": pd.array,
    "pandas frame": lambda values: pd.DataFrame({"only": values}),
    "Int8": lambda values: pd.Series(values, dtype="Int8"),
    "Float32": lambda values: pd.Series(values, dtype="Float32"),
    "boolean": lambda values: pd.Series(values, dtype="boolean"),
    "pandas arrow": lambda values: pd.Series(values, dtype="int32[pyarrow]"),
    "pandas sparse": lambda values: pd.Series(values, dtype="Sparse[int]"),
    "category": lambda values: pd.Series(pd.Categorical(values, categories=[5, 1, 0])),
    "polars": pl.Series,
    "polars bool": lambda values: pl.Series(values).cast(pl.Boolean),
    "arrow": pa.array,
    "arrow slice": lambda values: pa.array([9, *values, 9])[1:-1],
    "arrow chunks": lambda values: pa.chunked_array([values[:3], values[3:]]),
}
STRINGS = {
    "list": list,
    **{code: of_dtype(code) for code in ["U", ">U9", "O", "T"]},
    "bytes": lambda values: np.char.encode(values, "utf-8"),
    "strided": lambda values: np.repeat(values, 2)[::2],
    "pandas": pd.Series,
    "pandas object": lambda values: pd.Series(values, dtype=object),
    "pandas python": lambda values: pd.Series(values, dtype="string[python]"),
    "category": lambda values: pd.Series(values, dtype="category"),
    "polars": pl.Series,
    "polars categorical": lambda values: pl.Series(values, dtype=pl.Categorical),
    "polars chunks": lambda values: pl.concat([pl.Series(values[:3]), pl.Series(values[3:])]),
    "arrow": pa.array,
    "arrow dictionary": lambda values: pa.array(values).dictionary_encode(),
    "enum": lambda values: list(map(enum.Enum("Drink", {"A": "thé", "B": "café"}), values)),
}
MISSING = {
    "None": [1, 0, None, 1],
    "NaN": [1, 0, float("nan"), 1],
    "text and NaN": ["1", "0", float("nan"), "1"],
    "float array": np.array([1, 0, np.nan, 1]),
    "object array": np.array([1, 0, pd.NA, 1], object),
    "masked": np.ma.array([1, 0, 0, 1], mask=[0, 0, 1, 0]),
    "Int64": pd.Series([1, 0, None, 1], dtype="Int64"),
    "boolean": pd.Series([True, False, None, True], dtype="boolean"),
    "string": pd.Series(["1", "0", None, "1"], dtype="string"),
    "category": pd.Series([1, 0, None, 1], dtype="category"),
    "polars": pl.Series([1, 0, None, 1]),
    "arrow": pa.array([1, 0, None, 1]),
}


@pytest.mark.parametrize("kind", NUMBERS)
def test_numbers(kind):
    assert md.classify(NUMBERS[kind](TRUTH), PRED)["f1"].value == F1
    assert md.classify(TRUTH, NUMBERS[kind](PRED))["f1"].value == F1


@pytest.mark.parametrize("kind", STRINGS)
def test_strings(kind):
    truth, pred = ([["thé", "café"][label] for label in labels] for labels in (TRUTH, PRED))
    report = md.classify(STRINGS[kind](truth), pred, positive="café")
    assert (report["f1"].value, list(report.classes)) == (F1, ["café", "thé"])
    same = md.text(predictions=STRINGS[kind](pred), references=truth, metrics="exact_match")
    assert same["exact_match"].value == 5 / 8


@pytest.mark.parametrize("kind", MISSING)
def test_a_missing_value_is_never_a_label(kind):
    with pytest.raises(ValueError, match=r'pred\[2\].*missing="drop"'):
        md.classify([1, 0, 0, 0], MISSING[kind])
    assert md.classify([1, 0, 0, 0], MISSING[kind], missing="drop")["accuracy"].value == 2 / 3
    assert md.classify([1, 0, 0, 0], MISSING[kind], missing="wrong")["accuracy"].value == 2 / 4


@pytest.mark.parametrize("empty", [[None] * 2, pl.Series([None] * 2), pa.nulls(2)])
def test_predictions_that_are_all_null_are_empty(empty):
    assert md.text(predictions=empty, references=["a", "b c"], metrics="wer")["wer"].value == 1


def test_long_integers_stay_distinct():
    for big in [2**53, 2**63 - 2, 2**70]:
        assert md.classify([big, big + 1, 1.0], [big + 1, big + 1, 1])["accuracy"].value == 2 / 3


def test_tensors():
    torch = pytest.importorskip("torch")
    truth = torch.tensor(TRUTH)
    assert md.classify(truth, torch.tensor(PRED).bool())["f1"].value == F1
    assert md.classify(list(truth), list(torch.tensor(PRED)))["f1"].value == F1
    for dtype in [torch.float16, torch.bfloat16, torch.float32, torch.float64]:
        logits = torch.randn(2, 8, generator=torch.manual_seed(1)).to(dtype).requires_grad_().T
        loss = torch.nn.functional.cross_entropy(logits.double(), truth).item()
        assert md.classify(truth, logits=logits)["log_loss"].value == pytest.approx(loss)
        report = md.perplexity(logits=logits, targets=truth, shift=False)
        assert report["cross_entropy"].value == pytest.approx(loss)


@pytest.mark.parametrize("wrap", [np.asarray, pd.Series, pl.Series, pa.array])
def test_contiguous_numbers_are_shared(wrap):
    values = np.zeros(1_000_000, "i8")
    wrapped = wrap(values, copy=False) if wrap is pd.Series else wrap(values)
    tracemalloc.start()
    column = md._columns.Reader().column(wrapped, "values")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    values[0] = 7
    assert column.head(2) == ["7", "0"]
    assert peak < 500_000


def test_a_column_outlives_changes_to_its_list():
    texts = ["é" * 40 + str(number) for number in range(3)]
    column = md._columns.Reader().column(texts, "texts")
    texts[:] = ["ü" * 41 for _ in range(1000)]
    assert column.head(1) == ["é" * 40 + "0"]


def test_a_str_is_not_a_list_of_characters():
    for call in [
        lambda: md.classify("abc", "abd"),
        lambda: md.classify(["a", "b"], np.str_("ab")),
        lambda: md.classify([0, 1], [0, 1], by="ab"),
        lambda: md.text(predictions="ab", references=["a", "b"]),
        lambda: md.text(predictions=["a", "b"], references="ab"),
        lambda: md.perplexity("ab", train=["a b"]),
    ]:
        with pytest.raises(TypeError, match="put it in a list"):
            call()


def test_what_cannot_be_a_column_is_refused():
    looped = []
    looped.append(looped)
    for values, error, words in [
        ({0, 1}, TypeError, "no order"),
        (3, TypeError, "a value for each item"),
        (np.array(3), TypeError, "a single one"),
        ([object(), 1], TypeError, "truth holds a"),
        (np.array([1j, 2j]), TypeError, "complex128"),
        (["\ud800", "a"], ValueError, "not Unicode"),
        (looped, ValueError, "nested"),
        ([0, 1, 1], ValueError, "3 .* 2"),
    ]:
        with pytest.raises(error, match=words):
            md.classify(values, [0, 1])
    with pytest.raises(ValueError, match="no rows"):
        md.classify([], np.array([]))


def test_series_must_agree_on_their_index():
    truth, pred = pd.Series(TRUTH), pd.Series(PRED)
    with pytest.raises(ValueError, match="truth and pred.*indexes differ"):
        md.classify(truth, pred[::-1])
    with pytest.raises(ValueError, match="indexes differ"):
        md.classify(truth, PRED, weight=pd.Series(1.0, index=range(1, 9)))
    with pytest.raises(ValueError, match="indexes differ"):
        md.classify(truth, score=pd.DataFrame({0: 1 - pred, 1: pred})[::-1])
    with pytest.raises(ValueError, match="indexes differ"):
        md.text(predictions=pred.astype(str), references=truth.astype(str)[::-1])
    assert md.classify(truth[::-1], pred[::-1])["f1"].value == F1


def test_multilabel_in_every_form():
    truth, pred = np.random.default_rng(3).integers(0, 2, (2, 30, 4))
    expected = metrics.f1_score(truth, pred, average="macro")
    for form in [
        np.asfortranarray,
        np.ndarray.tolist,
        sparse.csr_array,
        lambda matrix: pd.DataFrame(matrix, columns=list("abcd")),
        lambda matrix: pl.DataFrame(matrix, schema=list("abcd")),
        lambda matrix: [{"abcd"[at] for at in np.flatnonzero(row)} for row in matrix],
    ]:
        report = md.classify(form(truth), form(pred), multilabel=True)
        assert report["macro_f1"].value == pytest.approx(expected)
    with pytest.raises(ValueError, match="multilabel=True"):
        md.classify(truth, pred)


def test_references_are_a_list_for_each_item():
    predictions = ["the red boat left early", "fog lay over the bay", "we like tea and jam"]
    first = ["the red boat left late", "fog lay over that bay", "we like tea with jam"]
    second = ["a red boat left early", "mist lay over the bay", "we love tea and jam"]
    rows = list(zip(first, second, strict=True))
    expected = md.text(predictions=predictions, references=rows).scores()
    for references in [np.array(rows), pa.array(rows), pl.Series(rows), {"a": first, "b": second}]:
        assert md.text(predictions=predictions, references=references).scores() == expected

    for count in [2, 3]:
        with pytest.raises(ValueError, match=r"zip\(\*references\)"):
            md.text(predictions=predictions[:count], references=[first[:count], second[:count]])
    with pytest.raises(ValueError, match=r"zip\(\*references\)"):
        md.text(predictions=predictions, references=[first])
    with pytest.raises(ValueError, match="3 .* 2"):
        md.text(predictions=predictions, references=first[:2])
    # However bad the predictions, square references that are the right way round are taken.
    swapped = md.text(predictions=predictions[1::-1], references=rows[:2], metrics="exact_match")
    assert swapped["exact_match"].value == 0
    with pytest.raises(TypeError, match="token ids"):
        md.text(predictions=predictions, references=np.array([[7, 2, -100]] * 3))
    with pytest.raises(TypeError):
        md.text(predictions, first)
