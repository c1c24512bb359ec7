"""The text metrics but BERTScore.

Peers are timed on lists of `str` that are already in memory, and so are our libraries. Our
command is timed as a whole process, reading its files.
"""

from __future__ import annotations

import importlib.util
import itertools
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness import ROOT, Case, Contender, Context, measurand, process, python, rust

Pair = tuple[str, str]

ROUGE_TYPES = ["rouge1", "rouge2", "rougeL"]
# Each peer's setup, and the expression that is timed.
PEERS: dict[str, dict[str, tuple[str, str]]] = {
    "bleu": {
        "bleuscore": (
            "from bleuscore import compute; nested = [[r] for r in refs]",
            "100 * compute(nested, hyps, 4, smooth=False, ref_len_method='closest')['bleu']",
        ),
    },
    "chrf": {
        # It scores pairs and not corpora, so it has no value to compare.
        "fastchrf": (
            "import fastchrf; sides = [[h] for h in hyps], [[r] for r in refs]",
            "fastchrf.pairwise_chrf(*sides) and None",
        ),
        "sacrebleu-mojo": (
            "import sacrebleu_mojo",
            "sacrebleu_mojo.corpus_chrf(hyps, [refs]).score",
        ),
    },
    "ter": {"sacrebleu": ("import sacrebleu", "sacrebleu.corpus_ter(hyps, [refs]).score")},
    "rouge": {
        "rouge-rust": (
            "import fast_rouge",
            "sum(fast_rouge.score_batch_flat(refs, hyps).rougeL_fmeasure) / len(refs)",
        ),
        "rouge-score-rs": (
            f"from rouge_score_rs import rouge_scorer as r; scorer = r.RougeScorer({ROUGE_TYPES})",
            "sum(s['rougeL'].fmeasure for s in scorer.score_batch(refs, hyps)) / len(refs)",
        ),
    },
    "wer": {"werx": ("import werx", "werx.wer(refs, hyps)")},
    "cer": {"jiwer": ("import jiwer", "jiwer.cer(refs, hyps)")},
    "chrf++": {
        "sacrebleu": (
            "import sacrebleu",
            "sacrebleu.corpus_chrf(hyps, [refs], word_order=2).score",
        )
    },
    "token_f1": {},
}
if not importlib.util.find_spec("sacrebleu_mojo"):
    del PEERS["chrf"]["sacrebleu-mojo"]
# The tools that most people use, which are too slow to time on every row.
USUAL_TOOLS = {
    "bleu": {"sacrebleu": ("import sacrebleu", "sacrebleu.corpus_bleu(hyps, [refs]).score")},
    "chrf": {"sacrebleu": ("import sacrebleu", "sacrebleu.corpus_chrf(hyps, [refs]).score")},
    "rouge": {
        "rouge-score": (
            f"from rouge_score import rouge_scorer as r; scorer = r.RougeScorer({ROUGE_TYPES})",
            "sum(s['rougeL'].fmeasure for s in map(scorer.score, refs, hyps)) / len(refs)",
        )
    },
    "wer": {"jiwer": ("import jiwer", "jiwer.wer(refs, hyps)")},
}
# bleuscore has no tokenizer for Chinese.
CHINESE_BLEU = {
    "sacrebleu": ("import sacrebleu", "sacrebleu.corpus_bleu(hyps, [refs], tokenize='zh').score")
}
TARGETS = {"bleu": 8, "chrf": 10, "ter": 100, "rouge": 3, "wer": 3}
# The peers' ROUGE drops letters beyond ASCII, of which XSum has a few.
TOLERANCES = {"rouge": 1e-3, "bleu": 1e-4}


@dataclass(frozen=True)
class Corpus:
    name: str
    segments: int
    references: Path
    hypotheses: Path


def lines(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8").removesuffix("\n").split("\n")


def pairs(folder: Path, reference: str, hypotheses: str) -> list[Pair]:
    references = lines(folder / reference)
    systems = sorted(folder.glob(hypotheses))
    return [pair for path in systems for pair in zip(references, lines(path), strict=True)]


def joined(source: Sequence[Pair], size: int) -> list[Pair]:
    """Longer segments, of `size` consecutive ones each."""
    parts = (source[start : start + size] for start in range(0, len(source), size))
    return [(" ".join(r for r, _ in part), " ".join(h for _, h in part)) for part in parts]


def corpus(context: Context, name: str, source: Sequence[Pair], segments: int) -> Corpus:
    """`source` over and over. A number begins each line, so that no peer's cache helps it."""

    def side(index: int) -> Path:
        def write(path: Path) -> None:
            with path.open("w", encoding="utf-8") as file:
                numbered = zip(range(segments), itertools.cycle(source))
                file.writelines(f"{number} {pair[index]}\n" for number, pair in numbered)

        return context.made(f"text-{name.replace(' ', '-')}-{segments}.{index}.txt", write)

    return Corpus(name, segments, side(0), side(1))


def in_python(name: str, text: Corpus, setup: str, expression: str) -> Contender:
    read = "\n".join(
        f"{variable} = open({str(path)!r}, encoding='utf-8', newline='').read().split('\\n')[:-1]"
        for variable, path in [("refs", text.references), ("hyps", text.hypotheses)]
    )
    return python(name, f"{read}\n{setup}", f"value = {expression}")


def arguments(metrics: str, text: Corpus) -> list[str | Path]:
    return ["text", "-m", metrics, "-r", text.references, text.hypotheses, "--input-format=lines"]


def reported(metric: str) -> str:
    return metric.replace("rouge", "rougeL")


def command(metrics: str, text: Corpus) -> Contender:
    first = reported(metrics.split(",")[0])
    return measurand(*arguments(metrics, text), "--no-intervals", metric=first)


def against_peers(metric: str, text: Corpus, *, is_usual: bool) -> Iterator[Case]:
    call = f"md.text(predictions=hyps, references=refs, metrics=[{metric!r}], intervals=False)"
    value = f"{call}[{reported(metric)!r}].value"
    ours = {
        "command": command(metric, text),
        "Python": in_python("measurand", text, "import measurand as md", value),
        "Rust": rust("text", reported(metric), text.references, text.hypotheses),
    }
    is_chinese_bleu = metric == "bleu" and "Chinese" in text.name
    chosen = CHINESE_BLEU if is_chinese_bleu else PEERS[metric]
    if is_usual:
        chosen = chosen | USUAL_TOOLS.get(metric, {})
    peers = [in_python(name, text, *code) for name, code in chosen.items()]
    name, target = f"{metric}, {text.segments:,} {text.name}", TARGETS.get(metric, 2)
    for interface in ours if is_usual else ["command", "Python"]:
        yield Case(name, interface, ours[interface], peers, target, TOLERANCES.get(metric, 1e-9))


def tiny_files() -> Case:
    reference, output = (ROOT / f"examples/ferry-{name}.txt" for name in ("ref", "new"))
    sacrebleu = (sys.executable, "-m", "sacrebleu", reference, "-i", output, "-b", "-w", "12")
    ours = measurand("bleu", "-r", reference, output, "--no-intervals", metric="bleu")
    peers = [process("sacrebleu", *sacrebleu, value=float)]
    return Case("bleu, 12 sentences, both as whole processes", "command", ours, peers, target=2)


def paired_bootstrap(folder: Path) -> Case:
    reference, systems = folder / "ref.A.en", sorted(folder.glob("hyp.*"))
    sacrebleu = (sys.executable, "-m", "sacrebleu", reference, "-m", "bleu", "chrf", "--paired-bs")
    return Case(
        f"bleu and chrf, {len(systems)} systems, paired bootstrap",
        "command",
        measurand("text", "-r", reference, *systems, metric="bleu"),
        [process("sacrebleu", *sacrebleu, "-f", "text", "-i", *systems)],
        target=50,
    )


def one_pair(pair: Pair) -> Case:
    ours = "md.text(predictions=hyps, references=refs, metrics=['bleu'], intervals=False)"
    # A new number each time keeps the pair out of sacrebleu's cache of tokenized lines.
    fresh = "refs, hyps = [f'{_} {first[0]}'], [f'{_} {first[1]}']"
    theirs = "sacrebleu.corpus_bleu(hyps, [refs]).score"
    setup = f"first = {pair!r}"
    return Case(
        "bleu, one call on one pair",
        "Python",
        python(
            "measurand",
            f"import measurand as md; {setup}",
            f"{fresh}\nvalue = {ours}['bleu'].value",
            calls=5000,
        ),
        [
            python(
                "sacrebleu", f"import sacrebleu; {setup}", f"{fresh}\nvalue = {theirs}", calls=5000
            )
        ],
        target=10,
    )


def cases(context: Context) -> Iterator[Case]:
    wmt = context.data / "wmt22"
    german = pairs(wmt / "en-de", "ref.A.de", "hyp.*")
    russian = pairs(wmt / "en-ru", "ref.A.ru", "hyp.*")
    chinese = pairs(wmt / "en-zh", "ref.A.zh", "hyp.*")
    summaries = pairs(context.data / "xsum", "gold-test-sentences.txt", "ptgen-test-output.txt")
    speech = pairs(context.data / "librispeech", "test-clean.ref.txt", "test-clean.hyp.*")
    usual = [
        ("bleu", "German sentences", german, 12_222),
        ("chrf", "German sentences", german, 12_222),
        ("ter", "German sentences", german, 2_037),
        ("rouge", "summaries", summaries, 11_334),
        ("wer", "utterances", speech, 13_100),
    ]
    others = [
        ("bleu", "German sentences", german, 122_220),
        ("bleu", "Russian sentences", russian, 12_222),
        ("bleu", "Chinese sentences", chinese, 12_222),
        ("bleu", "German paragraphs", joined(german, 8), 1_528),
        ("chrf", "Russian sentences", russian, 12_222),
        ("chrf", "Chinese sentences", chinese, 12_222),
        ("chrf", "German paragraphs", joined(german, 8), 1_528),
        ("chrf++", "German sentences", german, 2_037),
        ("ter", "Russian sentences", russian, 2_037),
        ("ter", "German paragraphs", joined(german, 8), 16),
        ("rouge", "summaries", summaries, 113_340),
        ("rouge", "long summaries", joined(summaries, 8), 1_417),
        ("wer", "utterances", speech, 131_000),
        ("wer", "long utterances", joined(speech, 8), 1_638),
        ("cer", "Chinese sentences", chinese, 12_222),
        ("token_f1", "summaries", summaries, 11_334),
    ]
    for job in usual + others:
        yield from against_peers(job[0], corpus(context, *job[1:]), is_usual=job in usual)
    yield tiny_files()
    yield one_pair(german[0])
    yield paired_bootstrap(wmt / "de-en")

    transcript = corpus(context, "transcript", joined(speech, len(speech)), 1)
    name = "wer and rouge, one pair of 105,000 words"
    yield Case(name, "command", command("wer,rouge", transcript), most_megabytes=200)
    short = [pair for pair in german if len(pair[0]) < 60]
    stream = corpus(context, "short sentences", short, 10_000_000)
    yield Case(
        "bleu, 10,000,000 short sentences", "command", command("bleu", stream), most_megabytes=100
    )
