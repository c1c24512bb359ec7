"""BERTScore and perplexity on an NVIDIA GPU, against bert-score and transformers on the same one.

There are no rows without a card, or unless the binary was built with `--features cuda`. The text
is Python's own help pages, so no data set is needed. Every time includes loading the model.
"""

import json
import random
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from pydoc_data.topics import topics

from harness import BINARY, ROOT, Case, Contender, Context, Measurement, measurand, python

DEVICE = "cuda"
PAIRS = 10_000
ENCODER = "roberta-large"
WINDOW = 2048
LLAMA_1B = {
    "vocab_size": 128_256,
    "hidden_size": 2048,
    "intermediate_size": 8192,
    "num_hidden_layers": 16,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "max_position_embeddings": WINDOW,
    "tie_word_embeddings": True,
}
# Random weights show nothing of rounding, so these do.
TRAINED_DECODERS = ("gpt2", "HuggingFaceTB/SmolLM2-135M")
TORCH_TYPES = {"exact": "float32", "fast": "float16"}
PROSE = "\n".join(topics.values())


def cases(context: Context) -> Iterator[Case]:
    if not has_gpu():
        print("gpu: skipped; it needs a card and a build with --features cuda", file=sys.stderr)
        return
    yield from bertscore_cases(context)
    text = context.made("help.txt", lambda path: path.write_text(PROSE))
    yield from llama_cases(context, text)
    for model in TRAINED_DECODERS:
        yield trained_case(model, text)


def has_gpu() -> bool:
    probe = [BINARY, "perplexity", "--string", "a b", "--model", str(ROOT / "tests/models/gpt2")]
    if not shutil.which("nvidia-smi"):
        return False
    done = subprocess.run([*probe, "--device", DEVICE], capture_output=True, check=False)
    return done.returncode == 0


def bertscore_cases(context: Context) -> Iterator[Case]:
    references, hypotheses = (sentences(context, shift) for shift in (0, 3))
    command = ("bertscore", "-r", references, hypotheses, "--model", ENCODER)

    def distance() -> str:
        exact, fast = (pair_scores(context, ours(command, each)) for each in TORCH_TYPES)
        furthest = max(abs(one - other) for one, other in zip(exact, fast, strict=True))
        return f"a pair is at most {furthest:.1e} from exact"

    for arithmetic, dtype in TORCH_TYPES.items():
        is_fast = arithmetic == "fast"
        score = f"""
            paths = {str(hypotheses)!r}, {str(references)!r}
            sides = [open(path).read().splitlines() for path in paths]
            with torch.autocast({DEVICE!r}, torch.float16, enabled={is_fast}):
                scores = bert_score.score(*sides, model_type={ENCODER!r}, device={DEVICE!r})
            value = scores[2].double().mean()
        """
        peer = python(f"bert-score, {dtype}", "import bert_score, torch", score)
        us = ours(command, arithmetic)
        yield Case(
            f"BERTScore, {ENCODER}, {PAIRS:,} pairs, {arithmetic}",
            "command",
            us,
            [peer],
            target=2,
            tolerance=1e-3 if is_fast else 1e-5,
            remark=remarks(memory(us, peer), *[distance] * is_fast),
        )


def llama_cases(context: Context, text: Path) -> Iterator[Case]:
    folder = context.made("random-llama", save_random_llama)
    command = ("perplexity", text, "--model", folder, "--protocol", "chunks")
    setup = "import torch; from transformers import AutoModelForCausalLM, AutoTokenizer"
    for arithmetic, dtype in TORCH_TYPES.items():
        score = f"""
            tokenizer = AutoTokenizer.from_pretrained({str(folder)!r})
            load = AutoModelForCausalLM.from_pretrained
            model = load({str(folder)!r}, torch_dtype=torch.{dtype}).to({DEVICE!r})
            ids = tokenizer(open({str(text)!r}).read(), add_special_tokens=False).input_ids
            chunks = torch.tensor(ids[: len(ids) // {WINDOW} * {WINDOW}], device={DEVICE!r})
            with torch.inference_mode():
                losses = [
                    model(chunk, labels=chunk, use_cache=False).loss
                    for chunk in chunks.view(-1, 1, {WINDOW})
                ]
            value = torch.stack(losses).double().mean().exp().item()
        """
        us, peer = ours(command, arithmetic), python(f"transformers, {dtype}", setup, score)
        yield Case(
            f"perplexity, a 1B Llama's shape, window {WINDOW}, {arithmetic}",
            "command",
            us,
            [peer],
            target=1,
            tolerance=1e-3 if arithmetic == "fast" else 1e-4,
            remark=remarks(memory(us, peer, most_share=0.5)),
        )


def trained_case(model: str, text: Path) -> Case:
    exact, fast = (ours(("perplexity", text, "--model", model), each) for each in TORCH_TYPES)

    def distance(measured: Measurement) -> str:
        value, _ = exact.read(run(*exact.command))
        assert value and measured.value
        return f"{abs(measured.value / value - 1):.4%} from exact"

    return Case(f"perplexity, {model}, fast", "command", fast, remark=distance)


def ours(command: tuple[str | Path, ...], arithmetic: str) -> Contender:
    flags = ("--device", DEVICE, "--arithmetic", arithmetic)
    return measurand(*command, *flags, metric=str(command[0]))


def sentences(context: Context, shift: int) -> Path:
    """Runs of 8 to 40 words. Those of two shifts overlap, as a hypothesis and its reference do."""
    words, draw = PROSE.split(), random.Random(0)
    starts = draw.sample(range(len(words) - 50), PAIRS)
    lines = [
        " ".join(words[start + shift : start + shift + draw.randint(8, 40)]) for start in starts
    ]
    name = f"help-{PAIRS}-shifted-{shift}.txt"
    return context.made(name, lambda path: path.write_text("\n".join(lines) + "\n"))


def save_random_llama(folder: Path) -> None:
    program = [
        "import torch, transformers as t",
        "torch.manual_seed(0)",
        f"model = t.LlamaForCausalLM(t.LlamaConfig(**{LLAMA_1B}))",
        f"model.bfloat16().save_pretrained({str(folder)!r})",
        f"t.AutoTokenizer.from_pretrained('gpt2').save_pretrained({str(folder)!r})",
    ]
    run(sys.executable, "-c", "\n".join(program))


def pair_scores(context: Context, contender: Contender) -> list[float]:
    items = context.scratch / "gpu-items.jsonl"
    run(*contender.command, "--items", items)
    return [json.loads(line)["bertscore"] for line in items.read_text().splitlines()]


def remarks(*parts: Callable[[], str]) -> Callable[[Measurement], str]:
    return lambda _: "; ".join(part() for part in parts)


def memory(us: Contender, peer: Contender, most_share: float | None = None) -> Callable[[], str]:
    def describe() -> str:
        own, theirs = device_megabytes(us), device_megabytes(peer)
        text = f"{own:.0f} MB of device memory against {theirs:.0f} MB"
        is_missed = most_share is not None and own > most_share * theirs
        return f"{text}, **{most_share:.0%} missed**" if is_missed else text

    return describe


def device_megabytes(contender: Contender) -> float:
    """The first GPU's peak use during an untimed run, less its use before. Nothing else may run."""
    query = ["nvidia-smi", "--id=0", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
    idle = peak = int(run(*query))
    quiet = subprocess.DEVNULL
    with subprocess.Popen(contender.command, stdout=quiet, stderr=quiet) as running:
        while running.poll() is None:
            peak = max(peak, int(run(*query)))
    if running.returncode != 0:
        raise RuntimeError(f"{contender.name} failed while its memory was measured")
    return (peak - idle) * 2**20 / 1e6


def run(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(f"{command[0]} failed: {done.stderr.strip()[-600:]}")
    return done.stdout
