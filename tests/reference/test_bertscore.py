"""BERTScore against bert-score, on random text and tiny random models of each family.

bert-score keeps to its published values only on transformers 4, so this needs an environment of its own.
"""

import json
import random
import shutil
from pathlib import Path

import pytest

bert_score = pytest.importorskip("bert_score")
transformers = pytest.importorskip("transformers")
pytestmark = pytest.mark.skipif(
    not transformers.__version__.startswith("4."), reason="needs transformers 4"
)

TOKENIZERS = Path(__file__).resolve().parents[1] / "tokenizers"
WORDS = [
    "The",
    "ferry",
    "left",
    "at",
    "dawn",
    ",",
    ".",
    "café",
    "12",
    "Паром",
    "νωρίς",
    "渡船",
    "배가",
    "Chiếc",
    "🙂",
    "[SEP]",
    "<s>",
    "ﬁsh",
    "it's",
]
LIMIT = 64


def save_model(tokenizer_name):
    folder = Path(shutil.copytree(TOKENIZERS / tokenizer_name, "model"))
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder, use_fast=False)
    tokenizer.model_max_length = LIMIT
    model_type = json.loads((folder / "config.json").read_text())["model_type"]
    config = transformers.AutoConfig.for_model(
        model_type,
        vocab_size=len(tokenizer),
        hidden_size=32,
        intermediate_size=48,
        num_hidden_layers=3,
        num_attention_heads=2,
        max_position_embeddings=LIMIT + 2 * ("roberta" in model_type),
        initializer_range=0.2,
    )
    transformers.set_seed(0)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)


@pytest.mark.parametrize("idf", [False, True])
@pytest.mark.parametrize("name", sorted(p.name for p in TOKENIZERS.iterdir() if p.is_dir()))
def test_each_segment_equals_bert_score(measurand, tmp_path, monkeypatch, name, idf):
    monkeypatch.chdir(tmp_path)
    # DeBERTa's module compiles some functions with this, which recent versions of torch lack.
    monkeypatch.setattr("torch.jit.script", lambda function: function, raising=False)
    save_model(name)
    draw = random.Random(name)

    def sentence():
        return " ".join(draw.choices(WORDS, k=draw.randint(3, 30)))

    rows = [{"output": sentence(), "reference": [sentence(), sentence()]} for _ in range(20)]
    Path("rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    flags = ["--model", "model", "--layer", 2, "--long", "truncate", *["--idf"] * idf]
    measurand("bertscore", "rows.jsonl", "--items", "items.jsonl", *flags)

    expected = bert_score.score(
        [row["output"] for row in rows],
        [row["reference"] for row in rows],
        model_type="model",
        num_layers=2,
        idf=idf,
        nthreads=0,
        batch_size=1,
    )
    items = [json.loads(line) for line in Path("items.jsonl").read_text().splitlines()]
    columns = ["bertscore_precision", "bertscore_recall", "bertscore"]
    for column, values in zip(columns, expected, strict=True):
        assert [item[column] for item in items] == pytest.approx(values.tolist(), abs=1e-5)
