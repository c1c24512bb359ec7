"""Write layers.tsv and baselines.tsv from the installed bert-score package."""

import csv
from importlib.metadata import version
from pathlib import Path

import bert_score
from bert_score.utils import model2layers

HERE = Path(__file__).parent
CREDIT = f"# Figures from bert-score {version('bert-score')}, under the MIT licence in LICENSE-bert-score.\n"


def main() -> None:
    with (HERE / "layers.tsv").open("w") as layers:
        layers.write(CREDIT + "# model, layer\n")
        for model, layer in sorted(model2layers.items()):
            print(model, layer, sep="\t", file=layers)

    tables = Path(bert_score.__file__).parent / "rescale_baseline"
    with (HERE / "baselines.tsv").open("w") as baselines:
        baselines.write(CREDIT + "# model, language, then P,R,F for each layer from 0\n")
        for table in sorted(tables.rglob("*.tsv")):
            language, *model = table.relative_to(tables).with_suffix("").parts
            _, *rows = csv.reader(table.read_text().splitlines())
            figures = (",".join(row[1:]) for row in rows)
            print("/".join(model), language, *figures, sep="\t", file=baselines)


if __name__ == "__main__":
    main()
