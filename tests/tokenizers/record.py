"""Train tiny tokenizers in the older file formats, and record the ids that transformers gives.

Run with transformers 4.46.3 and sentencepiece: python tests/tokenizers/record.py
"""

import io
import json
import shutil
import tempfile
import unicodedata
from pathlib import Path

import sentencepiece
from tokenizers import BertWordPieceTokenizer, ByteLevelBPETokenizer
from transformers import AutoTokenizer

HERE = Path(__file__).parent
CORPUS = [
    "The ferry left the harbour at dawn and crossed the bay in thick fog.",
    "A small café near the quay sells tea, bread and 12 kinds of fish!",
    "Паром ушёл на рассвете. Το πλοίο έφυγε νωρίς.",
    "渡船在黎明离开。배가 떠났다. Chiếc phà đã rời bến.",
] * 4
TEXTS = [
    *CORPUS[:4],
    *(unicodedata.normalize("NFD", text) for text in CORPUS[1:4]),
    "",
    "THE FERRY'S   gone\tat\u00a0dawn\u2028(ΝΩΡΊΣ)",
    "the\x00 bay\x1c in\x85fog\u200b \u0378and\ue000 tea\ufffd",
    "\ufb01sh \uff11\uff12 🙂🙂 ☃ bread",
    "the [MASK] and <mask> left</s>the [SEP] bay <s> [UNK] <unk>",
    "f" * 101 + " fog",
]


def word_piece(folder: Path, lowercase: bool) -> None:
    tokenizer = BertWordPieceTokenizer(lowercase=lowercase)
    tokenizer.train_from_iterator(CORPUS, vocab_size=220, show_progress=False)
    tokenizer.save_model(str(folder))


def byte_pairs(folder: Path, specials: list[str]) -> None:
    tokenizer = ByteLevelBPETokenizer()
    tokenizer.train_from_iterator(CORPUS, 340, special_tokens=specials, show_progress=False)
    tokenizer.save_model(str(folder))


def unigram(path: Path, **settings: object) -> None:
    """A few normalization rules stand in for NFKC, whose table takes 240 kB."""
    rules = {"\ufb01": "fi", "\uff11": "1", "\uff12": "2", "\t": " ", "\u00a0": " ", "\x1c": ""}
    for letter in sorted(set("".join(CORPUS) + "ê")):
        if (parts := unicodedata.normalize("NFD", letter)) != letter:
            rules[parts] = letter
    model = io.BytesIO()
    with tempfile.NamedTemporaryFile("w") as table:
        for rule in rules.items():
            codes = (" ".join(f"{ord(letter):X}" for letter in side) for side in rule)
            print(*codes, sep="\t", file=table, flush=True)
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(CORPUS),
            model_writer=model,
            normalization_rule_tsv=table.name,
            vocab_size=400,
            hard_vocab_limit=False,
            minloglevel=2,
            **settings,
        )
    path.write_bytes(model.getvalue())


def create(name: str, model_type: str, **settings: object) -> Path:
    folder = HERE / name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    (folder / "config.json").write_text(json.dumps({"model_type": model_type}) + "\n")
    if settings:
        (folder / "tokenizer_config.json").write_text(json.dumps(settings) + "\n")
    return folder


def main() -> None:
    word_piece(create("bert-uncased", "bert"), lowercase=True)
    word_piece(create("bert-cased", "bert", do_lower_case=False), lowercase=False)
    byte_pairs(create("roberta", "roberta"), ["<s>", "<pad>", "</s>", "<unk>", "<mask>"])
    byte_pairs(create("deberta", "deberta"), ["[PAD]", "[CLS]", "[SEP]", "[UNK]", "[MASK]"])
    unigram(create("xlm-roberta", "xlm-roberta") / "sentencepiece.bpe.model")
    unigram(
        create("deberta-v2", "deberta-v2") / "spm.model",
        byte_fallback=True,
        pad_id=0,
        bos_id=1,
        eos_id=2,
        unk_id=3,
        pad_piece="[PAD]",
        bos_piece="[CLS]",
        eos_piece="[SEP]",
        unk_piece="[UNK]",
    )
    ids = {}
    for config in sorted(HERE.glob("*/config.json")):
        tokenizer = AutoTokenizer.from_pretrained(config.parent, use_fast=False)
        ids[config.parent.name] = [tokenizer.encode(text) for text in TEXTS]
    (HERE / "expected.json").write_text(json.dumps({"texts": TEXTS, "ids": ids}) + "\n")


if __name__ == "__main__":
    main()
