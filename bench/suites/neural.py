"""BERTScore and perplexity, against their peers and against this CPU's f32 FMA peak.

A command is timed as a whole process. A call from Python or Rust, ours or a peer's, is timed once
its model is loaded. A share of the peak counts only useful work: no padding, masked attention, skipped
layers or repeated sentences.

bert-score needs transformers 4, so it is a peer where BERT_SCORE_PYTHON names an interpreter that
has both. llama.cpp is one where llama-perplexity is on the PATH, and bf16 where the CPU has it.
"""

import functools
import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness import (
    EXAMPLES,
    ROOT,
    Case,
    Contender,
    Context,
    Measurement,
    measurand,
    process,
    python,
    rust,
    self_timed,
)
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

PEERS = ROOT / "bench/peers"
BERT_SCORE = os.environ.get("BERT_SCORE_PYTHON")
CPU = Path("/proc/cpuinfo")
HAS_BF16 = CPU.exists() and "bf16" in CPU.read_text()

ROBERTA = "FacebookAI/roberta-large"
SMOLLM = "HuggingFaceTB/SmolLM2-135M"
# Each encoder's layers, and its numbers of pairs of sentences and of full windows.
ENCODERS = {
    "bert-base-uncased": (9, 100, 4),
    "distilbert-base-uncased": (5, 150, 6),
    "xlm-roberta-base": (9, 100, 4),
    "answerdotai/ModernBERT-base": (19, 60, 2),
}
# Each decoder's numbers of sentences and of windows of 1024.
DECODERS = {"gpt2": (100, 3), "EleutherAI/pythia-70m": (200, 6), SMOLLM: (100, 3)}
# llama.cpp keeps keys and values in f16. Beside f32, this leaves room for fast arithmetic.
TOLERANCES = {"transformers float32": 3e-4, "transformers bfloat16": 2e-2, "llama.cpp f32": 2e-3}


@functools.cache
def fma_peak() -> float:
    """In operations a second."""
    return 1e9 * float(subprocess.check_output(EXAMPLES / "fma_peak"))


def loaded(model: str, options: str, setup: str, call: str, metric: str) -> Contender:
    """Our Python `call`, which has `model` at hand."""
    load = f"import measurand as md; model = md.load_model({model!r}, {options}); {setup}"
    return python("measurand", load, f"value = {call}[{metric!r}].value")


def share_of_peak(operations: float) -> Callable[[Measurement], str]:
    def remark(ours: Measurement) -> str:
        rate = operations / ours.seconds
        return f"{rate / 1e9:.0f} GFLOP/s, {rate / fma_peak():.0%} of the f32 FMA peak"

    return remark


@dataclass(frozen=True)
class Model:
    """A published model's sizes, from its config."""

    name: str
    layers: int
    width: int
    vocabulary: int
    layer_weights: float
    # How far every layer but each third sees, in ModernBERT.
    reach: int | None

    @staticmethod
    def read(name: str, layers: int | None = None) -> "Model":
        config = json.loads(Path(hf_hub_download(name, "config.json")).read_text())

        def size(*keys: str, default: int = 0) -> int:
            return int(next((config[key] for key in keys if config.get(key)), default))

        width = size("hidden_size", "dim", "n_embd")
        inner = size("intermediate_size", "hidden_dim", default=4 * width)
        keys = size("num_key_value_heads") / size("num_attention_heads", default=1) or 1
        maps = 3 if config["model_type"] in ("llama", "modernbert") else 2
        weights = width * (2 * width * (1 + keys) + maps * inner)
        layers = layers or size("num_hidden_layers", "n_layer")
        reach = size("local_attention") // 2 or None
        return Model(name, layers, width, size("vocab_size"), weights, reach)

    @functools.cached_property
    def tokenizer(self) -> Tokenizer:
        tokenizer = Tokenizer.from_file(hf_hub_download(self.name, "tokenizer.json"))
        tokenizer.no_truncation()
        return tokenizer

    def length(self, text: str) -> int:
        return len(self.tokenizer.encode(text, add_special_tokens=False))

    def cut(self, text: str, tokens: int) -> str:
        """The first `tokens` tokens of `text`."""
        offsets = self.tokenizer.encode(text[: 10 * tokens], add_special_tokens=False).offsets
        return text[: offsets[tokens - 1][1]]

    def encoding(self, length: int) -> float:
        """The operations for one sequence."""
        reach = self.reach or length
        near = sum(min(length, at + reach + 1) - max(0, at - reach) for at in range(length))
        pairs = sum(near if layer % 3 else length**2 for layer in range(self.layers))
        return 2 * self.layers * self.layer_weights * length + 4 * self.width * pairs

    def decoding(self, length: int, scored: int) -> float:
        """The operations for one window."""
        layer = 2 * self.layer_weights * length + 2 * self.width * length * (length + 1)
        return self.layers * layer + 2 * self.width * self.vocabulary * scored

    def megabytes(self, tables: int = 1) -> float:
        """The f32 weights in use, and 500 MB."""
        weights = self.layers * self.layer_weights + tables * self.vocabulary * self.width
        return 4 * weights / 1e6 + 500


def saved(context: Context, name: str, text: str) -> Path:
    return context.made(name.replace("/", "-"), lambda path: path.write_text(text))


def peer(name: str, script: str, *arguments: object) -> Contender:
    return self_timed(name, sys.executable, PEERS / script, *map(str, arguments))


def translations(context: Context, count: int) -> list[list[str]]:
    files = (context.data / "wmt22/de-en" / name for name in ("ref.A.en", "hyp.Online-W.en"))
    return [file.read_text().splitlines()[:count] for file in files]


def bertscore(context: Context, model: Model, work: str, sides: list[list[str]]) -> Iterator[Case]:
    files = [
        saved(context, f"{model.name} {work} {index}.txt", "\n".join(side) + "\n")
        for index, side in enumerate(sides)
    ]
    space = " " if model.name == ROBERTA else ""
    distinct = {space + line.strip() for side in sides for line in side}
    operations = sum(model.encoding(model.length(line) + 2) for line in distinct)

    def through(runtime: str, name: str, *more: Path) -> Contender:
        return peer(name, "encoder.py", runtime, model.name, model.layers, *files, *more)

    def case(arithmetic: str, interface: str, peers: Sequence[Contender]) -> Case:
        flags = ["--model", model.name, "--layer", str(model.layers), "--arithmetic", arithmetic]
        read = f"refs, hyps = (open(f).read().splitlines() for f in {list(map(str, files))})"
        call = "md.text(references=refs, predictions=hyps, metrics='bertscore', model=model)"
        options = f"layer={model.layers}, arithmetic={arithmetic!r}"
        ours = {
            "command": measurand("bertscore", "-r", *files, *flags, metric="bertscore"),
            "Python": loaded(model.name, options, read, call, "bertscore"),
            "Rust": rust("bertscore", model.name, *files),
        }
        return Case(
            f"BERTScore, {model.name.split('/')[-1]}, {work}, {arithmetic}",
            interface,
            ours[interface],
            peers,
            target=1 if arithmetic == "exact" else 2,
            tolerance=1e-5 if arithmetic == "exact" else 5e-3,
            most_megabytes=model.megabytes(),
            remark=share_of_peak(operations),
        )

    if work != "200 WMT22 pairs":
        yield case("exact", "Python", [through("f32", "transformers f32")])
        return
    onnx = through("onnxruntime", "onnxruntime f32", context.scratch / "roberta-large.onnx")
    for interface in ("command", "Rust"):
        yield case("exact", interface, [onnx, *bert_score(files)])
    yield case("fast", "Python", [onnx] + [through("bf16", "transformers bf16")] * HAS_BF16)


def bert_score(files: Sequence[Path]) -> list[Contender]:
    setup = f"""
        import bert_score
        references, candidates = (open(file).read().splitlines() for file in {list(map(str, files))})
        scorer = bert_score.BERTScorer(lang="en")
    """
    timed = "value = scorer.score(candidates, references)[2].mean()"
    return [python("bert-score", setup, timed, interpreter=BERT_SCORE)] if BERT_SCORE else []


def first_pair(context: Context) -> Case:
    (reference,), (candidate,) = translations(context, 1)
    score = f"bert_score.score([{candidate!r}], [{reference!r}], lang='en')[2].item()"
    program = f"import bert_score; print({score})"
    flags = ["--ref-text", reference, "--pred-text", candidate, "--lang", "en"]
    return Case(
        "BERTScore of one pair, both as whole processes",
        "command",
        measurand("bertscore", *flags, metric="bertscore"),
        [process("bert-score", BERT_SCORE, "-c", program, value=float)] if BERT_SCORE else [],
        target=8,
        tolerance=1e-5,
    )


def perplexity(context: Context, model: Model, wikitext: str) -> Iterator[Case]:
    sentences, windows = DECODERS[model.name]
    short_name = model.name.split("/")[-1]
    tables = 2 if "pythia" in model.name else 1

    def case(
        work: str,
        interface: str,
        file: Path,
        peers: list[Contender],
        flop: float,
        **options: object,
    ) -> Case:
        arithmetic = "fast" if work.endswith("fast") else "exact"
        flags = [f"--{name}={value}" for name, value in options.items()]
        flags += ["--model", model.name, "--arithmetic", arithmetic]
        read = f"text = open({str(file)!r}).read()"
        texts = "[text]" if options else "text.splitlines()"
        call = f"md.perplexity({texts}, model=model, **{options})"
        ours = {
            "command": measurand("perplexity", file, *flags, metric="perplexity"),
            "Python": loaded(model.name, f"arithmetic={arithmetic!r}", read, call, "perplexity"),
            "Rust": rust("perplexity", model.name, file),
        }
        return Case(
            f"perplexity, {short_name}, {work}",
            interface,
            ours[interface],
            peers,
            target=2 if arithmetic == "fast" else 1,
            tolerance=max(TOLERANCES[peer.name] for peer in peers) if peers else 0,
            most_megabytes=model.megabytes(tables),
            remark=share_of_peak(flop),
        )

    def transformers(file: Path, window: int, dtype: str = "float32") -> Contender:
        return peer(f"transformers {dtype}", "decoder.py", dtype, model.name, file, window)

    lines = translations(context, sentences)[0]
    file = saved(context, f"{sentences} sentences.txt", "\n".join(lines) + "\n")
    flop = sum(model.decoding(length, length) for length in map(model.length, lines))
    yield case(f"{sentences} sentences, exact", "Python", file, [transformers(file, 0)], flop)

    file = saved(context, f"{short_name} windows.txt", model.cut(wikitext, 1024 * windows))
    work, flop = f"{windows} windows of 1024", windows * model.decoding(1024, 1024)
    peers = [transformers(file, 1024)]
    for interface in ["command", "Python", "Rust"] if model.name == "gpt2" else ["Python"]:
        yield case(f"{work}, exact", interface, file, peers, flop, window=1024)
    if "pythia" in model.name:
        return
    peers = [transformers(file, 1024, "bfloat16")] if HAS_BF16 else peers
    yield case(f"{work}, fast", "Python", file, peers, flop, window=1024)

    if shutil.which("llama-perplexity"):
        file = saved(context, f"{short_name} chunks.txt", model.cut(wikitext, 2100))
        peers, flop = [llama_cpp(context, model, file)], 2 * model.decoding(1023, 511)
        for arithmetic in ("exact", "fast"):
            work = f"llama.cpp's protocol, {arithmetic}"
            yield case(work, "command", file, peers, flop, window=1024, protocol="llama-cpp")
    if model.name == SMOLLM:
        file = saved(context, f"{short_name} long.txt", model.cut(wikitext, 8192))
        flop = model.decoding(8192, 8192)
        yield case("a window of 8192, exact", "command", file, [], flop, window=8192)


def llama_cpp(context: Context, model: Model, file: Path) -> Contender:
    def convert(path: Path) -> None:
        subprocess.run(
            [sys.executable, PEERS / "to_gguf.py", model.name, path],
            check=True,
            capture_output=True,
        )

    def value(output: str) -> float:
        return float(re.findall(r"\[\d+\]([\d.]+)", output)[-1])

    weights = context.made(model.name.replace("/", "-") + ".gguf", convert)
    command = ["llama-perplexity", "-m", str(weights), "-f", str(file), "-c", "1024", "--no-warmup"]
    return process("llama.cpp f32", *command, value=value)


def cases(context: Context) -> Iterator[Case]:
    wikitext = (context.data / "wikitext-2/wiki.test.raw").read_text()
    roberta = Model.read(ROBERTA, 17)
    yield from bertscore(context, roberta, "200 WMT22 pairs", translations(context, 200))
    yield first_pair(context)
    for name, (layers, pairs, windows) in {ROBERTA: (17, 0, 2), **ENCODERS}.items():
        model = Model.read(name, layers)
        if pairs:
            yield from bertscore(context, model, f"{pairs} pairs", translations(context, pairs))
        starts = range(0, 2 * windows * 8000, 8000)
        texts = [model.cut(" ".join(wikitext[at : at + 8000].split()), 505) for at in starts]
        yield from bertscore(
            context, model, f"{windows} pairs of full windows", [texts[::2], texts[1::2]]
        )
    for name in DECODERS:
        yield from perplexity(context, Model.read(name), wikitext)
