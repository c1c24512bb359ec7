"""Models that are loaded once and used for many calls."""

import os
from typing import Any

from . import _native
from ._columns import Reader, Values
from ._report import StrPath


class Model:
    """A loaded model. Its pickle holds no weights, only what it was loaded or trained from."""

    def __init__(
        self,
        name: str | None = None,
        files: tuple[StrPath, ...] = (),
        sentences: tuple[Any, ...] | None = None,
        options: dict[str, Any] | None = None,
    ) -> None:
        self._name, self._files, self._sentences = name, files, sentences
        self._options = options or {}
        self._native: _native.Model | None = None

    def _loaded(self, output: StrPath | None = None) -> _native.Model:
        if self._native is None:
            if self._files:
                self._native = _native.Model.train_on_files(self._files, output, self._options)
            elif self._sentences is not None:
                corpus = Reader().column(self._sentences, "the corpus")
                self._native = _native.Model.train(corpus, output, self._options)
            else:
                self._native = _native.Model.load(self._name, self._options)
        return self._native

    @property
    def signature(self) -> str:
        """The fields of a metric's signature that identify the model."""
        return self._loaded().signature

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_native": None}

    def __repr__(self) -> str:
        return f"<Model {self._name if self._native is None else self.signature}>"


def is_loaded(model: object) -> bool:
    """Whether `model` is a `Model` rather than the name of one. Another library's is an error."""
    if model is not None and not isinstance(model, Model | str | os.PathLike):
        raise TypeError(
            f"`model` is a name, a folder or the result of load_model, not a {type(model).__name__}"
            "; score another library's model by its output, with perplexity(logits=...) or "
            "bertscore_of_embeddings"
        )
    return isinstance(model, Model)


def load_model(model: StrPath | None = None, **options: Any) -> Model:
    """Loads a name on Hugging Face, a folder or an ARPA file, to pass as `model=`.

    A causal or n-gram model serves perplexity, and an encoder BERTScore. The options are
    `revision`, `arithmetic` and `device`, and for an encoder `layer` and `lang`.
    """
    loaded = Model(None if model is None else os.fspath(model), options=options)
    loaded._loaded()
    return loaded


def ngram(corpus: StrPath | Values, *, output: StrPath | None = None, **options: Any) -> Model:
    """Estimates an n-gram model, and writes it to `output` as an ARPA file if that is given.

    `corpus` is a file, a list of `pathlib.Path`s, or the sentences themselves. The options are the
    flags of `measurand ngram`, such as `order` and `smooth`.
    """
    if isinstance(corpus, str | os.PathLike):
        model = Model(files=(corpus,), options=options)
    elif isinstance(corpus, list | tuple) and corpus and isinstance(corpus[0], os.PathLike):
        model = Model(files=tuple(corpus), options=options)
    elif hasattr(corpus, "keys") and not hasattr(corpus, "dtype") or hasattr(corpus, "columns"):
        raise TypeError(f"the corpus must be one column, not a {type(corpus).__name__}")
    else:
        model = Model(sentences=tuple(corpus), options=options)
    model._loaded(output)
    return model
