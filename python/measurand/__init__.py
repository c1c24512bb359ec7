"""Score a model's output: classification metrics, BLEU and its relatives, perplexity, BERTScore.

>>> import measurand as md
>>> md.classify([1, 1, 0, 1], [1, 0, 0, 1])["f1"].value
0.8
"""

from ._classification import Classification, classify
from ._embeddings import bertscore_of_embeddings
from ._model import Model, load_model, ngram
from ._native import VERSION as __version__
from ._perplexity import Perplexity, perplexity
from ._report import Metric, Report, Scores
from ._tally import Tally, merge
from ._text import Text, text

__all__ = [
    "Classification",
    "Metric",
    "Model",
    "Perplexity",
    "Report",
    "Scores",
    "Tally",
    "Text",
    "__version__",
    "bertscore_of_embeddings",
    "classify",
    "load_model",
    "merge",
    "ngram",
    "perplexity",
    "text",
]

# Pickles then name the public module, and so outlive changes to the private ones.
for _public in (Classification, Metric, Model, Perplexity, Report, Scores, Tally, Text):
    _public.__module__ = __name__


def __getattr__(name: str) -> object:
    if name == "ray":
        from importlib import import_module

        return import_module(".ray", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
