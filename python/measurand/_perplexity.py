"""Perplexity of texts under models, or of log-probabilities or logits from elsewhere."""

import os
import sys
from collections.abc import Mapping
from typing import Any, Self

from . import _native
from ._columns import Keys, Reader, Values, as_array, dense, is_a, is_array
from ._model import Model, is_loaded, load_model, ngram
from ._native import Batch, Column
from ._report import Report
from ._tally import Tally

_LOADING = ("revision", "arithmetic", "device")
_TRAINING = ("order", "smooth", "smooth_value")


class Perplexity(Tally):
    """Perplexity over batches. The options are the flags of `measurand perplexity`.

    `shift` and `ignore` may be given here, for every batch of logits.
    """

    _task = "perplexity"
    _shift: bool | None = None
    _ignore: int | None = None
    # The models that were given as objects, with any names; a pickle does not hold them loaded.
    _models: tuple[tuple[str | None, Model], ...] = ()
    _awaits_models = False

    def __init__(
        self, *, shift: bool | None = None, ignore: int | None = None, **options: Any
    ) -> None:
        self._shift, self._ignore = shift, ignore
        super().__init__(**options)

    def _take_models(self, options: dict[str, Any]) -> list[_native.Model]:
        self._models = _models(options)
        return self._loaded_models()

    def _loaded_models(self) -> list[_native.Model]:
        loaded = ((name, model._loaded()) for name, model in self._models)
        return [model if name is None else model.named(name) for name, model in loaded]

    def _load(self) -> None:
        self._native.load(self._loaded_models())
        self._awaits_models = False

    def update(
        self,
        texts: Values | None = None,
        *,
        prompt: Values | None = None,
        logprobs: Values | None = None,
        logits: Values | None = None,
        targets: Values | None = None,
        shift: bool | None = None,
        ignore: int | None = None,
        by: Values | None = None,
        cluster: Values | None = None,
        id: Values | None = None,
    ) -> Self:
        """Adds documents; see `perplexity`. An error leaves the tally as it was."""
        reader = Reader()
        text, keys = reader.optional(texts, "texts"), reader.keys(id, by, cluster)
        shift = self._shift if shift is None else shift
        ignore = self._ignore if ignore is None else ignore
        if logits is not None:
            _refuse("logits", texts=texts, prompt=prompt, logprobs=logprobs)
            batch = _sequences(logits, targets, shift, ignore, keys)
        elif logprobs is not None:
            _refuse("logprobs", prompt=prompt, targets=targets, shift=shift, ignore=ignore)
            batch = Batch.of_logprobs(reader.systems(logprobs, "logprobs"), text, keys)
        elif text is not None:
            _refuse("texts", targets=targets, shift=shift, ignore=ignore)
            batch = Batch.of_texts(text, reader.optional(prompt, "prompt"), keys)
            if self._awaits_models:
                self._load()
        else:
            raise TypeError("give texts, logprobs, or logits and targets")
        self._native.update(batch, False)
        return self

    def __getstate__(self) -> dict[str, Any]:
        # A corpus in memory would make the pickle as heavy as weights.
        is_light = all(model._sentences is None for _, model in self._models)
        models = self._models if is_light else ()
        return super().__getstate__() | {"_models": models, "_awaits_models": bool(models)}


def perplexity(
    texts: Values | None = None,
    *,
    prompt: Values | None = None,
    logprobs: Values | None = None,
    logits: Values | None = None,
    targets: Values | None = None,
    shift: bool | None = None,
    ignore: int | None = None,
    by: Values | None = None,
    cluster: Values | None = None,
    id: Values | None = None,
    **options: Any,
) -> Report:
    """Scores how well language models predict texts, as one token-weighted value.

    Args:
        texts: The documents, for `model` or `train`. Beside `logprobs`, they give word and byte
            figures.
        prompt: What the model reads before each text, and is not scored on.
        logprobs: For each document, its tokens' log-probabilities (None or NaN is an unscored
            token) or a response of OpenAI or vLLM; or a dict of these for several systems.
        logits: A model's output, of shape `[..., positions, vocabulary]`.
        targets: The token ids, of shape `[..., positions]`.
        shift: Whether a position's logits predict the next position's target, as with the labels
            of a Hugging Face causal model. It has no default.
        ignore: A target that is not scored, such as -100.
        by, cluster, id: As in `text`, with a value for each document.
        options: The flags of `measurand perplexity`. `model` is a name, a path, the result of
            `load_model` or `ngram`, or a list or dict of these. `train` is a file or sentences.
    """
    tally = Perplexity(shift=shift, ignore=ignore, **options)
    return tally.update(
        texts,
        prompt=prompt,
        logprobs=logprobs,
        logits=logits,
        targets=targets,
        by=by,
        cluster=cluster,
        id=id,
    ).report()


def _refuse(given: str, **others: object) -> None:
    for name, value in others.items():
        if value is not None:
            raise TypeError(f"`{name}` does not go with `{given}`")


def _models(options: dict[str, Any]) -> tuple[tuple[str | None, Model], ...]:
    """Takes the models out of `options`, unless the library can load them all by name."""
    given, train = options.get("model"), options.get("train")
    if isinstance(given, Mapping):
        named: list[tuple[str | None, Any]] = [(str(name), each) for name, each in given.items()]
    else:
        several = given if isinstance(given, list | tuple) else [given]
        named = [(None, each) for each in several if each is not None]
    is_path = train is None or isinstance(train, str | os.PathLike)
    loaded = [is_loaded(each) for _, each in named]
    if is_path and not any(loaded) and all(name is None for name, _ in named):
        return ()

    def taken(names: tuple[str, ...]) -> dict[str, Any]:
        shared = {name: options[name] for name in ("threads", "quiet") if name in options}
        return shared | {name: options.pop(name) for name in names if name in options}

    options["model"] = options["train"] = None
    if not all(loaded):
        loading = taken(_LOADING)
        named = [(n, m if isinstance(m, Model) else load_model(m, **loading)) for n, m in named]
    if train is not None:
        named.append((None, ngram(train, **taken(_TRAINING))))
    return tuple(named)


def _sequences(
    logits: Values, targets: Values | None, shift: bool | None, ignore: int | None, keys: Keys
) -> Batch:
    if targets is None:
        raise TypeError("logits need `targets`, the token ids")
    if not isinstance(shift, bool):
        raise TypeError(
            "logits need `shift`: True if each position's logits predict the next position's "
            "target, as with the labels of a Hugging Face causal model, and False if its own"
        )
    values, shape, is_bfloat16 = _logits(logits)
    ids, positions = dense(targets, "targets", "q")
    if not positions or shape[:-1] != positions:
        raise ValueError(
            f"logits has the shape {shape} and targets {positions}; "
            "logits need the targets' shape and then an axis for the vocabulary"
        )
    values, ids = Column.of_buffer(values, "logits"), Column.of_buffer(ids, "targets")
    return Batch.of_logits(values, is_bfloat16, shape[-2:], ids, shift, ignore, keys)


def _logits(logits: Values) -> tuple[Any, tuple[int, ...], bool]:
    """A buffer, its shape, and whether it is bfloat16. Floats of 16 bits go as their bits."""
    if is_a(logits, "torch", "Tensor") and "numpy" in sys.modules:
        torch = sys.modules["torch"]
        if logits.dtype in (torch.float16, torch.bfloat16):
            bits = logits.detach().cpu().contiguous().view(torch.int16).numpy().view("u2")
            return bits.ravel(), bits.shape, logits.dtype == torch.bfloat16
    logits = as_array(logits)
    if is_array(logits) and logits.dtype.name in ("float16", "bfloat16") and logits.dtype.isnative:
        return *dense(logits.view("u2"), "logits", "H"), logits.dtype.name == "bfloat16"
    is_single = is_array(logits) and logits.dtype.itemsize <= 4
    return *dense(logits, "logits", "f" if is_single else "d"), False
