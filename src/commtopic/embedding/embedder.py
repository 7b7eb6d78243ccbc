"""From posts to embeddings: choosing the encoder, checking it, and embedding each text once."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self
from weakref import finalize

import numpy as np
import polars as pl

from commtopic.arrays import Floats, Ints, grouping, positions_in, slices, unit_rows, vector_batches
from commtopic.embedding.cache import open_store, resumable
from commtopic.embedding.devices import cpu_if_few
from commtopic.embedding.encoders import Encoder, as_matrix, load_encoder
from commtopic.embedding.estimation import MIN_EXAMPLES, Lesson, estimated, teach
from commtopic.embedding.estimation import Embeddings as Embeddings
from commtopic.embedding.hub import ENGLISH_MODEL, MULTILINGUAL_MODEL, is_default_model, load_model
from commtopic.embedding.pieces import word_pieces
from commtopic.embedding.regression import Estimator
from commtopic.errors import CommtopicError, require_one_each
from commtopic.execution.executor import LOCAL, Executor
from commtopic.execution.memory import spilled_rows
from commtopic.execution.threads import map_in_threads
from commtopic.progress import log, stage
from commtopic.text.corpus import Corpus
from commtopic.text.words import is_english

BATCH_SIZE = 2048
# Two cores embed this many tweets in the time that importing sentence-transformers takes.
MIN_GPU_TEXTS = 5000

# An encoder's fingerprint is its vectors of these texts, which are thus part of the saved format.
# A name says nothing of an object, and a hash of the weights would differ between precisions.
PROBES = (
    "The government will vote on a new tax law next week",
    "What a great game last night, our team won again",
    "Doctors say that the health study needs more data",
    "I love this song and the film is good too",
    "My flight is late and nobody can help me",
    "Prices are up and people need work and money",
    "Heavy rain and wind closed the school today",
    "Hoy es un buen día para comer con la familia",
)
# Measured on five small models: int8 and float16 copies are within 0.3, other models past 0.8.
MAX_FINGERPRINT_DISTANCE = 0.45

# By the encoder's cache key, or the id of the user's object, so that each is probed once.
_fingerprints: dict[Hashable, Floats] = {}


@dataclass(frozen=True)
class Embedder:
    """A model's source of embeddings. Its methods use the caller's `given` ones, if not None."""

    model: Any
    """The user's `embedding_model`."""
    default: str | None
    """The name of the default model, if that is what `fit` used."""
    device: str | None
    dimensions: int | None = None
    """The width of the fitted model's embeddings. Any other width is refused."""
    fingerprint: Floats | None = None
    """The fingerprint of the fitted model's encoder, if known. Any other encoder is refused."""
    estimator: Estimator | None = None
    executor: Executor = LOCAL
    n_texts: int = 0
    """How many distinct texts the model has. This chooses the device, so all batches share one."""

    @classmethod
    def for_corpus(
        cls,
        corpus: Corpus,
        model: Any,
        language: Any,
        device: str | None,
        given: Any = None,
        executor: Executor = LOCAL,
    ) -> Self:
        """Choose the user's `model`, or else the default model for the corpus's languages."""
        default = None
        if model is None and given is None:
            english = is_english(corpus.languages(language)) and str(language) != "multilingual"
            default = ENGLISH_MODEL if english else MULTILINGUAL_MODEL
        return cls(model, default, device, executor=executor, n_texts=len(corpus.texts))

    @property
    def source(self) -> Any:
        """The model to load, if any. A saved file could name anything as the default."""
        if self.model is None and is_default_model(self.default):
            return self.default
        return self.model

    @cached_property
    def encoder(self) -> Encoder:
        """Loaded on first use, and checked against the fingerprint."""
        if self.source is None:
            raise CommtopicError(
                "this model was fitted with your own embeddings or encoder; pass embeddings for "
                "these posts, or set embedding_model, as in load(path, embedding_model=...)"
            )
        is_default = self.model is None  # Any other needs torch on a CPU too.
        device = cpu_if_few(self.device, self.n_texts, MIN_GPU_TEXTS) if is_default else self.device
        encoder = load_encoder(self.source, device, is_default=is_default, executor=self.executor)
        if self.fingerprint is not None:
            self._require_same_encoder(encoder, self.fingerprint)
        return encoder

    def take_fingerprint(self, given: Any) -> Floats | None:
        """The fingerprint for `fit` to keep; None if the encoder is not used, or gives none."""
        probed = self._probe(self.encoder) if given is None else None
        if isinstance(probed, str):
            log.warning(
                f"The encoder failed on a test sentence ({probed}), so this model cannot tell it "
                "from another; take care to use the same one for new posts"
            )
            return None
        return probed

    def for_bertopic(self) -> Any:
        """The encoder as BERTopic's `embedding_model`. From a name, it would ask the Hub."""
        if not isinstance(self.source, str):
            return self.source
        from bertopic.backend._sentencetransformers import SentenceTransformerBackend

        model = load_model(self.source, self.device, is_default=self.model is None)
        backend = SentenceTransformerBackend(model)
        backend._hf_model = self.source  # BERTopic's `save` records this name.
        return backend

    def for_fit(
        self, corpus: Corpus, given: Any, sample: Ints, estimate: bool
    ) -> tuple[Embeddings, Lesson | None]:
        """As `of_texts`, but with `estimate` our own encoder may read only some of many texts."""
        if estimate and self.default and len(corpus.texts) > MIN_EXAMPLES:
            return teach(corpus.texts.clean, sample, word_pieces(self.default), self._read)
        return self.of_texts(corpus, given), None

    def for_update(self, corpus: Corpus, given: Any) -> Embeddings:
        """A batch teaches an estimator of its own, as the fit's would blur a new subject."""
        estimate = self.estimator is not None and given is None and self.model is None
        texts = np.arange(len(corpus.texts))
        return replace(self, estimator=None).for_fit(corpus, given, texts, estimate)[0]

    def of_texts(self, corpus: Corpus, given: Any) -> Embeddings:
        """The vectors of the distinct texts. Given ones are averaged over a text's copies."""
        if given is None:
            return self._of_distinct(corpus.texts.clean)
        of_posts = checked_embeddings(given, len(corpus))
        copies = grouping(corpus.texts.of_post, len(corpus.texts))

        def averaged(texts: Ints) -> Floats:
            means = np.zeros((len(texts), of_posts.shape[1]), dtype=np.float32)
            for part in vector_batches(len(texts)):
                posts = copies[texts[part]].tocoo()
                sums = grouping(posts.row, len(part)) @ of_posts[posts.col].astype(np.float32)
                means[part] = unit_rows(sums)
            return means

        return self._checked(averaged)

    def of_posts(self, corpus: Corpus, rows: Ints, given: Any) -> Embeddings:
        """The vectors of these rows, by their position among them."""
        if given is None:
            return self._of_repeated(corpus.cleaned["clean"].gather(rows))
        vectors = checked_embeddings(given, len(corpus))
        return self._checked(
            lambda positions: unit_rows(vectors[rows[positions]].astype(np.float32))
        )

    def of_strings(self, texts: pl.Series) -> Embeddings:
        """The encoder's own vectors of these cleaned texts, never estimates."""
        return replace(self, estimator=None)._of_repeated(texts)

    def _of_repeated(self, texts: pl.Series) -> Embeddings:
        if texts.is_empty():
            return lambda _: np.zeros((0, self.dimensions or 0), dtype=np.float32)
        return _each_once(texts, self._of_distinct)

    def _of_distinct(self, texts: pl.Series) -> Embeddings:
        # An encoder that the user has set since `fit` is meant to be used.
        if self.estimator and self.model is None and self.source:
            return estimated(texts, self.estimator, word_pieces(self.source), self._read)
        return self._checked(_rows_of(self._read(texts)))

    def _read(self, texts: pl.Series) -> Floats:
        return embed_distinct(texts, self.encoder, self.executor)

    def _require_same_encoder(self, encoder: Encoder, fitted: Floats) -> None:
        probed: Floats | str | None = _fingerprints.get(encoder.cache_key or id(self.source))
        if probed is None:
            probed = self._probe(encoder)
        if isinstance(probed, str):
            raise CommtopicError(
                f"{encoder.description} failed on a test sentence that the encoder used for fit "
                f"could embed ({probed}); set embedding_model to that encoder"
            )
        self._require_dimensions(probed.shape[1])
        if not _is_same_encoder(fitted, probed):
            raise CommtopicError(
                f"this model was fitted with another encoder than {encoder.description}, whose "
                "vectors would give wrong topics; set embedding_model to the one used for fit"
                f"{f' ({self.default})' if is_default_model(self.default) else ''}, or fit again"
            )

    def _probe(self, encoder: Encoder) -> Floats | str:
        (probed,) = self.executor.map(_fingerprint, [encoder], with_model=True)
        if isinstance(probed, str):
            return probed
        if encoder.cache_key:
            _fingerprints[encoder.cache_key] = probed
        else:
            with suppress(TypeError):  # Without a weak reference, its id could be reused.
                finalize(self.source, _fingerprints.pop, id(self.source), None)
                _fingerprints[id(self.source)] = probed
        return probed

    def _checked(self, embeddings: Embeddings) -> Embeddings:
        self._require_dimensions(embeddings(np.arange(0)).shape[1])
        return embeddings

    def _require_dimensions(self, width: int) -> None:
        if self.dimensions not in (None, width):
            raise CommtopicError(
                f"the embeddings have {width} dimensions but the model was fitted on "
                f"{self.dimensions}; use the same encoder as for fit"
            )


def held_for(sample: Ints, embeddings: Embeddings, n_texts: int) -> Embeddings:
    """The same embeddings, with those of the sample worked out once: every stage reads them."""
    parts = map_in_threads(embeddings, (sample[batch] for batch in vector_batches(len(sample))))
    held = spilled_rows(parts, len(sample))
    if len(sample) == n_texts:  # What they were made from can then be freed.
        return lambda texts: held[texts]

    def of_texts(texts: Ints) -> Floats:
        places = positions_in(sample, texts)
        return held[places] if (places >= 0).all() else embeddings(texts)

    return of_texts


def embeddings_of(texts: pl.Series, encoder: Encoder) -> Embeddings:
    """Embed texts that may repeat, each only once."""
    return _each_once(texts, lambda distinct: _rows_of(embed_distinct(distinct, encoder)))


def _each_once(texts: pl.Series, embed: Callable[[pl.Series], Embeddings]) -> Embeddings:
    embeddings, position = embed(texts.unique().sort()), texts.rank("dense").to_numpy() - 1
    return lambda rows: embeddings(position[rows].astype(np.int64))


def _rows_of(vectors: Floats) -> Embeddings:
    return lambda rows: vectors[rows].astype(np.float32)


def embed_distinct(texts: pl.Series, encoder: Encoder, executor: Executor = LOCAL) -> Floats:
    """A unit vector for each text, in half precision, and on disk if they are many."""
    log.info(f"Embedding {len(texts):,} texts with {encoder.description}")
    with resumable():
        return spilled_rows(_embed_batches(texts, encoder, executor), len(texts))


def checked_embeddings(embeddings: object, n_posts: int) -> Floats:
    """The user's embeddings as an array, if they are one finite row for each post."""
    vectors = as_matrix(embeddings)
    if vectors.ndim != 2 or vectors.shape[1] < 2:
        raise CommtopicError(f"embeddings has shape {vectors.shape}; pass (posts, dimensions)")
    require_one_each("embeddings", vectors, n_posts, "post")
    finite = [np.isfinite(vectors[part]).all(axis=1) for part in slices(n_posts, BATCH_SIZE)]
    if (broken := np.flatnonzero(~np.concatenate(finite))).size:
        raise CommtopicError(f"embeddings has NaN or infinity in row {broken[0]}; embed it again")
    return vectors


def _unit_vectors(texts: list[str], encoder: Encoder) -> Floats:
    """The encoder's vectors of texts that fit it, checked and of length 1."""
    return unit_rows(checked_embeddings(encoder.encode(texts), len(texts)).astype(np.float32))


def _embed_batches(texts: pl.Series, encoder: Encoder, executor: Executor) -> Iterator[Floats]:
    store = open_store(encoder.cache_key, len(texts))
    batches = (texts[part].to_list() for part in slices(len(texts), BATCH_SIZE))
    jobs = ((batch, store.read(batch)) for batch in batches)
    n_stored = len(texts)
    with stage("Embedding", total=len(texts)) as advance:
        for vectors, new in executor.map(partial(_embed_missing, encoder), jobs, with_model=True):
            if new:
                store.write({text: vectors[row] for text, row in new.items()})
            n_stored -= len(new)
            advance(len(vectors))
            yield vectors
    if n_stored:
        log.info(f"{n_stored:,} of them were embedded by an earlier run")


def _embed_missing(
    encoder: Encoder, job: tuple[list[str], dict[str, Floats]]
) -> tuple[Floats, dict[str, int]]:
    """From a batch's texts and stored vectors to all its vectors, and the rows of the new texts."""
    texts, vectors = job
    new = {text: row for row, text in enumerate(texts) if text not in vectors}
    if new:
        vectors = vectors | dict(zip(new, _embed_whole(list(new), encoder), strict=True))
    # Rounded as the cache rounds them, so that a second run gives the same topics.
    return np.stack([vectors[text] for text in texts], dtype=np.float16), new


def _embed_whole(texts: list[str], encoder: Encoder) -> Floats:
    """Embed texts of any length. A long one is the mean of its parts, weighted by their length."""
    parts, owners = [], []
    pending = list(enumerate(texts))
    while pending:
        too_long = []
        for owner, text in pending:
            if len(text) < 2 or encoder.fits(text):
                parts.append(text)
                owners.append(owner)
            else:
                too_long += [(owner, half) for half in _halves(text)]
        pending = too_long
    lengths = np.array([len(part) for part in parts], dtype=np.float32)
    vectors = _unit_vectors(parts, encoder)
    return unit_rows(grouping(np.array(owners), len(texts), lengths) @ vectors)


def _halves(text: str) -> tuple[str, str]:
    middle = len(text) // 2
    space = text.find(" ", middle, middle + min(40, middle // 2))
    split = space if space > 0 else middle
    return text[:split], text[split:]


def _fingerprint(encoder: Encoder) -> Floats | str:
    """The encoder's vectors of the probes, or else the error that it raised, as text."""
    try:
        return _unit_vectors(list(PROBES), encoder).astype(np.float16)
    except Exception as error:  # The user's object may be a table of the texts that it knows.
        return repr(error)


def _is_same_encoder(one: Floats, other: Floats) -> bool:
    """Whether two fingerprints differ by no more than rounding can explain.

    The distance is relative to the probes' spread, as some models put all texts close together.
    """
    one, other = one.astype(np.float32), other.astype(np.float32)
    spread = np.linalg.norm(one - one.mean(axis=0))
    return bool(np.linalg.norm(one - other) <= MAX_FINGERPRINT_DISTANCE * spread)
