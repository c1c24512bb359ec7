"""N-gram models against KenLM. Estimation needs its `lmplz` on the PATH."""

import math
import random
import shutil
import subprocess

import pytest

needs_lmplz = pytest.mark.skipif(not shutil.which("lmplz"), reason="KenLM's lmplz is not installed")


def sentences(seed, count, words):
    generator = random.Random(seed)
    vocabulary = [f"w{rank}" if rank % 7 else f"é\u00a0long-word-{rank}" for rank in range(words)]
    weights = [1 / (rank + 1) for rank in range(words)]
    lengths = [generator.randint(1, 14) for _ in range(count)]
    return [" ".join(generator.choices(vocabulary, weights, k=length)) for length in lengths]


def write(path, lines):
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return path


def entries(arpa):
    rows = (line.split("\t") for line in arpa.decode().split("\n") if "\t" in line)
    return {row[1]: [max(float(x), -99) for x in [row[0], *row[2:]]] for row in rows}


@pytest.fixture
def ours(binary):
    def estimate(corpus, *flags):
        command = [binary, "ngram", corpus, *flags]
        return subprocess.run(command, capture_output=True, check=True).stdout

    return estimate


@needs_lmplz
@pytest.mark.parametrize("seed", range(48))
def test_every_weight_equals_lmplz(tmp_path, ours, seed):
    order, count = str(1 + seed % 6), [2, 15, 60, 700][seed // 6 % 4]
    corpus = write(tmp_path / "corpus.txt", sentences(seed, count, [12, 300][seed // 24]))
    command = ["lmplz", "-o", order, "-S", "40M", "--vocab_estimate", "1000", "--discount_fallback"]
    theirs = subprocess.run([*command, "--text", corpus], capture_output=True, check=True).stdout
    found, expected = entries(ours(corpus, "--order", order)), entries(theirs)
    assert found.keys() == expected.keys()
    for ngram, weights in expected.items():
        assert found[ngram] == pytest.approx(weights, abs=2e-6), ngram


@pytest.mark.parametrize("smooth", ["kneser-ney", "add-k"])
@pytest.mark.parametrize(("order", "count"), [(2, 2), (3, 500), (6, 1), (6, 500)])
def test_kenlm_reads_our_model_and_scores_alike(tmp_path, measurand, ours, smooth, order, count):
    kenlm = pytest.importorskip("kenlm")
    corpus = write(tmp_path / "corpus.txt", sentences(1, count, 200))
    text = sentences(2, 100, 260)
    write(tmp_path / "text.txt", text)
    flags = ["--order", str(order), "--smooth", smooth]
    (tmp_path / "model.arpa").write_bytes(ours(corpus, *flags))

    model = kenlm.Model(str(tmp_path / "model.arpa"))
    scores = [score for line in text for score in model.full_scores(line)]
    known = [log10 for log10, _, oov in scores if not oov]
    expected = 10 ** -(math.fsum(score[0] for score in scores) / len(scores))
    for source in (["--model", "model.arpa"], ["--train", corpus, *flags]):
        metrics = measurand("perplexity", "text.txt", *source)["systems"][0]["metrics"]
        assert metrics["perplexity"]["value"] == pytest.approx(expected, rel=1e-6)
        assert metrics["perplexity"]["details"]["oov"] == len(scores) - len(known)
        without_oov = 10 ** -(math.fsum(known) / len(known))
        assert metrics["perplexity_without_oov"]["value"] == pytest.approx(without_oov, rel=1e-6)
