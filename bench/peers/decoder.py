"""Rolling perplexity with transformers. Loading is not timed.

decoder.py DTYPE MODEL TEXT WINDOW    # a WINDOW of 0 makes each line a document
"""

import json
import math
import sys
import time
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

BATCH_TOKENS = 1024
IGNORED = -100


def main(dtype: str, name: str, file: str, window: str) -> None:
    tokenizer = AutoTokenizer.from_pretrained(name)
    model = AutoModelForCausalLM.from_pretrained(name, dtype=getattr(torch, dtype))
    text, length = Path(file).read_text(), int(window)

    start = time.perf_counter()
    documents = tokenizer([text] if length else text.splitlines(), add_special_tokens=False)
    waiting = [[tokenizer.bos_token_id, *ids] for ids in documents.input_ids]
    if length:
        # The text is a whole number of windows, so none overlaps the one before it.
        waiting = [waiting[0][at : at + length + 1] for at in range(0, len(waiting[0]) - 1, length)]
    waiting.sort(key=len, reverse=True)
    loss, tokens = 0.0, sum(len(ids) - 1 for ids in waiting)
    while waiting:
        count = max(1, BATCH_TOKENS // len(waiting[0]))
        batch, waiting = list(map(torch.tensor, waiting[:count])), waiting[count:]
        ids = torch.nn.utils.rnn.pad_sequence(batch, batch_first=True, padding_value=IGNORED)
        with torch.inference_mode():
            logits = model(ids[:, :-1].clamp(min=0), use_cache=False).logits.float().flatten(0, 1)
            losses = torch.nn.functional.cross_entropy(
                logits, ids[:, 1:].flatten(), reduction="sum"
            )
        loss += float(losses)
    print(json.dumps([math.exp(loss / tokens), time.perf_counter() - start]))


if __name__ == "__main__":
    main(*sys.argv[1:])
