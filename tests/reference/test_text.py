"""Every text metric against sacrebleu, rouge-score and jiwer, segment by segment, on seeded text."""

import json
import random
import re
import string
from collections import Counter

import jiwer
import pytest
from rouge_score.rouge_scorer import RougeScorer
from sacrebleu import BLEU, CHRF, TER

SEGMENTS = 200
LENGTHS = (0, 1, 2, 3, 8, 15, 25, 40, 90)
WORDS = "the a an cat cats Running ran John's it's U.S. of and x-ray e.g. internationalisation's"
RUNS = "0 7 12 3.5 1,000 3-4 .5 5. ..5 1.,2 ,., ... -- 's &amp;lt; &quot; &gt; <skipped>"
ASCII = [*WORDS.split(), *RUNS.split(), *string.punctuation]
FOREIGN = """Straße café cafe\u0301 İstanbul ΟΔΟΣ Σ добрый Достопримечательность مرحبا ٣ ½ किताब
    中文 我们 。 ， （ ！ 、 ・ ひらがな カタカナ ｶ 한국어 ไทย 𠮷 ㈱ ⺀ ︰
    “ ” — … « » € → ★ 😀 ¿ § \u200b \u00ad \x00"""
SCRIPTS = FOREIGN.split()
SPACES = [" "] * 12 + [""] * 5 + ["  "]
LINE_ENDS = ["\n", "\n", "-\n", "\n-", "\n\n"]
ODD_SPACES = list("\t\r\x0b\x1c\x1f\x85\xa0\u1680\u2009\u2028\u202f\u3000")


def edited(rng, pieces, vocabulary):
    """The pieces with some dropped, replaced, added and moved."""
    rate = rng.choice([0, 0.1, 0.3, 0.8])
    result = []
    for piece in pieces:
        result += rng.choices(vocabulary, k=rng.randrange(3)) if rng.random() < rate else [piece]
    for _ in range(rng.randrange(3)):
        start = rng.randrange(len(result) + 1)
        moved, result[start : start + 4] = result[start : start + 4], []
        target = rng.randrange(len(result) + 1)
        result[target:target] = moved
    return result


def corpus(seed, words, spaces, most_references=3, lengths=LENGTHS, count=SEGMENTS):
    """Pairs of references and a hypothesis. Among several references none is blank."""
    rng = random.Random(seed)
    segments = []
    for _ in range(count):
        vocabulary = [rng.choice(words) + rng.choice(spaces) for _ in range(rng.choice([4, 60]))]
        source = rng.choices(vocabulary, k=rng.choice(lengths))
        texts = [
            rng.choice(spaces) + "".join(edited(rng, source, vocabulary))
            for _ in range(rng.randint(1, most_references) + 1)
        ]
        hypothesis = rng.choices([texts.pop(), "", vocabulary[0]], [30, 1, 1])[0]
        segments.append(([text for text in texts if text.strip()] or [""], hypothesis))
    return segments


def mixed(seed, **settings):
    return corpus(
        seed, ASCII + SCRIPTS, SPACES + LINE_ENDS[2:] + ODD_SPACES[seed % 2 :: 2], **settings
    )


@pytest.fixture
def score(measurand, tmp_path):
    """Gives our metrics for the whole corpus, and each segment's row of --items."""

    def run(segments, metric, flags=""):
        rows = (json.dumps({"references": refs, "output": hyp}) for refs, hyp in segments)
        (tmp_path / "in.jsonl").write_text("\n".join(rows))
        arguments = f"text in.jsonl -m {metric} {flags} --items items.jsonl --no-intervals"
        report = measurand(*arguments.split())
        items = [json.loads(line) for line in (tmp_path / "items.jsonl").read_bytes().splitlines()]
        assert len(items) == len(segments)
        return report["systems"][0]["metrics"], items

    return run


def close(expected):
    return pytest.approx(expected, rel=1e-12, abs=1e-12)


def check_corpus(ours, metric, segments):
    """Compares the value and the signature with those of a sacrebleu metric."""
    streams = [[refs[i] if i < len(refs) else None for refs, _ in segments] for i in range(3)]
    assert ours["value"] == close(metric.corpus_score([hyp for _, hyp in segments], streams).score)
    assert ours["signature"].startswith(str(metric.get_signature()).split("version:")[0])


@pytest.mark.parametrize("lowercase", [False, True])
@pytest.mark.parametrize("seed, tokenize", list(enumerate(["13a", "intl", "zh", "char", "none"])))
def test_bleu_statistics(score, seed, tokenize, lowercase):
    segments = mixed(2 * seed + lowercase)
    metrics, items = score(segments, "bleu", f"--tokenize {tokenize}" + " --lowercase" * lowercase)
    check_corpus(metrics["bleu"], BLEU(lowercase, tokenize=tokenize), segments)
    bleu = BLEU(lowercase, tokenize=tokenize, effective_order=True)
    for (references, hypothesis), item in zip(segments, items, strict=True):
        theirs = bleu.sentence_score(hypothesis, references)
        ours = [item[f"bleu_{name}"] for name in ["matches", "totals", "reference_length"]]
        assert ours == [theirs.counts, theirs.totals, theirs.ref_len], (references, hypothesis)
        assert item["bleu"] == close(theirs.score)


@pytest.mark.parametrize(
    "method, value, order",
    [
        ("none", None, 4),
        ("floor", None, 4),
        ("floor", 0.25, 6),
        ("add-k", None, 4),
        ("add-k", 0.5, 2),
    ],
)
def test_bleu_smoothing(score, method, value, order):
    segments = mixed(order, lengths=range(8))
    flags = f"--tokenize 13a --effective-order --smooth {method} --max-order {order}"
    metrics, items = score(segments, "bleu", flags + (f" --smooth-value {value}" if value else ""))
    bleu = BLEU(
        smooth_method=method, smooth_value=value, max_ngram_order=order, effective_order=True
    )
    check_corpus(metrics["bleu"], bleu, segments)
    for (references, hypothesis), item in zip(segments, items, strict=True):
        theirs = bleu.sentence_score(hypothesis, references)
        assert [item["bleu"], *item["bleu_precisions"]] == close([theirs.score, *theirs.precisions])


@pytest.mark.parametrize(
    "name, flags, chrf",
    [
        ("chrf", "", CHRF()),
        ("chrf++", "", CHRF(word_order=2)),
        ("chrf++", "--chrf-lowercase --chrf-beta 1", CHRF(word_order=2, beta=1, lowercase=True)),
        (
            "chrf",
            "--chrf-whitespace --chrf-eps-smoothing",
            CHRF(whitespace=True, eps_smoothing=True),
        ),
        ("chrf", "--chrf-char-order 0 --chrf-word-order 3", CHRF(char_order=0, word_order=3)),
    ],
)
def test_chrf(score, name, flags, chrf):
    segments = mixed(len(name + flags))
    metrics, items = score(segments, name, flags)
    check_corpus(metrics[name], chrf, segments)
    for (references, hypothesis), item in zip(segments, items, strict=True):
        assert item[name] == close(chrf.sentence_score(hypothesis, references).score), hypothesis


def check_ter(items, ter, segments):
    for (references, hypothesis), item in zip(segments, items, strict=True):
        theirs = ter.sentence_score(hypothesis, references)
        ours = [item["ter_edits"], item["ter_reference_length"], item["ter"]]
        assert ours == close([theirs.num_edits, theirs.ref_length, theirs.score]), hypothesis


@pytest.mark.parametrize("bits", range(16))
def test_ter_options(score, bits):
    names = ["normalized", "no_punct", "asian_support", "case_sensitive"]
    chosen = [name for bit, name in enumerate(names) if bits >> bit & 1]
    segments = mixed(bits // 2, lengths=range(9), count=100)
    metrics, items = score(
        segments, "ter", " ".join(f"--ter-{n.replace('_', '-')}" for n in chosen)
    )
    ter = TER(**dict.fromkeys(chosen, True))
    check_corpus(metrics["ter"], ter, segments)
    check_ter(items, ter, segments)


def test_ter_band_and_budget(score):
    words = [f"w{number}" for number in range(100)]
    segments = corpus(1, words, [" "], most_references=1, lengths=(20, 45, 70), count=16)
    rng = random.Random(2)
    for length, start, end in [(90, 30, 90), (90, 0, 55), (60, 58, 59), (100, 1, 3), (170, 80, 83)]:
        reference = rng.choices(words, k=length)
        whole, part = " ".join(reference), " ".join(reference[start:end])
        segments += [([whole], part), ([part], whole)]
    check_ter(score(segments, "ter")[1], TER(), segments)


def check_rouge(score, segments, flags):
    types = ["rouge1", "rouge2", "rougeL", "rougeLsum"]
    scorer = RougeScorer(types, use_stemmer="--stem" in flags)
    metrics, items = score(segments, "rouge", flags)
    expected = [scorer.score_multi(references, hypothesis) for references, hypothesis in segments]
    for name in types:
        for theirs, item, segment in zip(expected, items, segments, strict=True):
            ours = (item[f"{name}_precision"], item[f"{name}_recall"], item[name])
            assert ours == close(tuple(theirs[name])), (name, segment)
        mean = sum(theirs[name].fmeasure for theirs in expected) / len(expected)
        assert metrics[name]["value"] == close(mean)


def test_rouge_on_ascii(score):
    check_rouge(score, corpus(1, ASCII, SPACES + LINE_ENDS[:1]), "")
    check_rouge(score, corpus(2, ASCII, SPACES * 8 + LINE_ENDS, lengths=(30, 200), count=30), "")


def test_rouge_dropping_other_scripts(score):
    check_rouge(score, mixed(3), "--rouge-tokenize ascii --stem")


def test_rouge_stems(score):
    """Each word against its own stem and that stem's stem, so that a wrong one breaks a match."""
    rng = random.Random(4)
    roots = "a o y by sky hop fil fall cond geo rat agr relat gener contr fizz ax sw dy inn 19"
    endings = """s ss sses ies ied eed ed ing y e l ll at bl iz ational tional enci anci izer bli
        alli entli eli ousli ization ation ator alism iveness fulness ousness aliti iviti biliti
        fulli logi icate ative alize iciti ical ful ness al ance ence er ic able ible ant ement
        ment ent sion tion ion ou ism ate iti ous ive ize ly ally"""
    tokenize = RougeScorer([], use_stemmer=True)._tokenizer.tokenize
    segments = []
    for _ in range(SEGMENTS):
        parts = (
            [rng.choice(roots.split()), *rng.choices(endings.split(), k=n % 3)] for n in range(30)
        )
        words = " ".join(map("".join, parts))
        segments.append(([words], " ".join(tokenize(words))))
    check_rouge(score, segments, "--stem")


def check_error_rate(score, segments, name):
    def as_jiwer_reads(text):
        # jiwer splits words at the space alone, and we at any whitespace.
        return " ".join(text.split()) if name == "wer" else text

    process = {"wer": jiwer.process_words, "cer": jiwer.process_characters}[name]
    pairs = [(as_jiwer_reads(refs[0]), as_jiwer_reads(hyp)) for refs, hyp in segments]
    metrics, items = score(segments, name, "--lang en")
    counts = ["substitutions", "deletions", "insertions"]
    errors = length = 0
    for pair, item in zip(pairs, items, strict=True):
        theirs = process(*pair)
        assert [item[f"{name}_{c}"] for c in counts] == [getattr(theirs, c) for c in counts]
        assert item[name] == close(getattr(theirs, name))
        kinds = [chunk.type[:3].replace("equ", "mat") for chunk in theirs.alignments[0]]
        assert [kind[:3] for kind, _, _ in item[f"{name}_alignment"]] == kinds
        errors += sum(getattr(theirs, count) for count in counts)
        length += len(theirs.references[0])
    assert metrics[name]["value"] == close(errors / length)


@pytest.mark.parametrize("name", ["wer", "cer"])
def test_error_rates(score, name):
    check_error_rate(score, mixed(len(name), most_references=1), name)


@pytest.mark.parametrize("name, lengths", [("wer", (2100, 5000, 12000)), ("cer", (1200, 3000))])
def test_error_rates_of_long_transcripts(score, name, lengths):
    segments = corpus(5, list("abcdefgh"), [" "], most_references=1, lengths=lengths, count=10)
    check_error_rate(score, segments, name)


def test_short_answers(score):
    """Against SQuAD's definitions, which no package among the reference tools holds."""

    def words(text):
        plain = text.lower().translate(dict.fromkeys(map(ord, string.punctuation)))
        return re.sub(r"\b(an?|the)\b", " ", plain).split()

    def f1(ours, theirs):
        shared = (Counter(ours) & Counter(theirs)).total()
        return 2 * shared / (len(ours) + len(theirs)) if ours or theirs else 1

    segments = corpus(6, ASCII + SCRIPTS + ["a", "the"] * 9, SPACES + ODD_SPACES, lengths=range(5))
    _, items = score(segments, "exact_match,token_f1")
    for (references, answer), item in zip(segments, items, strict=True):
        assert item["exact_match"] == any(words(answer) == words(text) for text in references)
        assert item["token_f1"] == close(max(f1(words(answer), words(text)) for text in references))
