"""N-gram models on the Penn Treebank, against KenLM.

KenLM's package on PyPI only loads and scores. Estimation has a peer where `lmplz` is on the PATH.
"""

import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from harness import BINARY, Case, Context, measurand, process, python


def cases(context: Context) -> Iterator[Case]:
    def rename_unknown(name: str) -> Path:
        # lmplz refuses a literal <unk>.
        text = (context.data / "ptb" / name).read_text()
        return context.made(name, lambda path: path.write_text(text.replace("<unk>", "UNKNOWN")))

    train, test = rename_unknown("ptb.train.txt"), rename_unknown("ptb.test.txt")
    estimate: list[str | Path] = [BINARY, "ngram", train, "--order", "5", "--output"]
    written = context.scratch / "written.arpa"
    # lmplz is quickest when given no more memory than it needs.
    lmplz = process("lmplz", "lmplz", "-o", "5", "-S", "200M", "--text", train, "--arpa", written)
    yield Case(
        "Penn Treebank 5-gram: estimate and write ARPA",
        "command",
        process("measurand", *estimate, written),
        [lmplz] if shutil.which("lmplz") else [],
        target=2,
    )

    model = context.made("ptb5.arpa", lambda path: subprocess.run([*estimate, path], check=True))
    score = f"""
        model = kenlm.Model({str(model)!r})
        lines = open({str(test)!r}).read().splitlines()
        tokens = sum(len(line.split()) + 1 for line in lines)
        value = 10 ** -(sum(map(model.score, lines)) / tokens)
    """
    yield Case(
        "Penn Treebank 5-gram: load ARPA and score",
        "command",
        measurand("perplexity", test, "--model", model, metric="perplexity"),
        [python("kenlm", "import kenlm", score)],
        target=2,
        tolerance=1e-6,
    )
