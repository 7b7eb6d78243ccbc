"""What was done to get a model's topics, in words for a paper and as a list of facts."""

import re
from collections.abc import Callable, Iterator, Sized
from dataclasses import dataclass
from numbers import Number
from pathlib import Path, PureWindowsPath
from typing import Any

from commtopic.report.formats import counted
from commtopic.report.provenance import Methods
from commtopic.topics.fitted import CommunityFit, Fit, LDAFit
from commtopic.topics.groups import GroupComparison

# These say where the work ran or what is shown, and have facts of their own or change no topic.
_NOT_LISTED = (
    *("verbose", "device", "ray_address", "random_state", "embedding_model"),
    *("zeroshot_topic_list", "seed_topic_list"),
)
_PARTS = (
    "embedding_model",
    "umap_model",
    "hdbscan_model",
    "vectorizer_model",
    "representation_model",
)
_POOLS = {"community": "Leiden retweet community", "network": "network of replies and mentions"}


@dataclass(frozen=True)
class Record:
    """A fitted model, as far as its methods go."""

    kind: str
    settings: dict[str, Any]
    """With `part_names` in place of the user's own objects."""
    fit: Fit


def part_names(settings: dict[str, Any]) -> dict[str, str]:
    """What the user's own encoder, reducer, clusterer and vectorizer are called."""
    return {
        name: _without_folder(part) if isinstance(part, str) else type(part).__name__
        for name in _PARTS
        if (part := settings.get(name)) is not None
    }


def methods_of(
    record: Record, groups: GroupComparison | None = None, hide: Callable[[str], str] | None = None
) -> Methods:
    """`hide` takes the handles out of what the user wrote, for an anonymous report."""
    shown, fit = hide or str, record.fit
    left_out = {
        # A filter's value may be the handle of an account that is no longer among the posts.
        re.sub(r"=.*", "=…", reason) if hide else reason: count
        for reason, count in fit.inputs.left_out.items()
    }
    sentences = [
        *_data(fit, left_out),
        f"Topics were found with {record.kind} from {_release(fit)}{_seed(record.settings)}.",
        *_steps(record),
        *(_steering(fit, shown) if isinstance(fit, CommunityFit) else []),
        *_outcome(fit),
        *(_comparison(groups, shown) if groups else []),
    ]
    return Methods(" ".join(sentences), list(_facts(record, left_out, shown)))


def _facts(
    record: Record, left_out: dict[str, int], shown: Callable[[str], str]
) -> Iterator[tuple[str, str]]:
    fit, settings = record.fit, record.settings
    yield "Version", _release(fit)
    yield "Model", record.kind
    if "random_state" in settings:
        yield "Seed", str(settings["random_state"])
    if isinstance(fit, CommunityFit):
        yield "Encoder", _encoder(fit, settings)
    listed = [_setting(name, v) for name, v in settings.items() if name not in _NOT_LISTED]
    yield "Settings", ", ".join(listed) or "none"
    for name, checksum in fit.inputs.files:
        yield "Input", f"{shown(name)}, SHA-256 {checksum}"
    if not fit.inputs.files:
        yield "Input", "no file was recorded"
    if fit.inputs.files or left_out:
        yield "Left out", _reasons(left_out) or "no rows"


def _setting(name: str, value: Any) -> str:
    """As in Python. A collection or an object may hold handles or paths, so is only described."""
    if value is None or isinstance(value, Number):
        return f"{name}={value}"
    if name in _PARTS:
        return f"{name}=<{value}>"
    if isinstance(value, str) or name in ("language", "n_gram_range"):
        return f"{name}={value!r}"
    described = f"{len(value):,} given" if isinstance(value, Sized) else type(value).__name__
    return f"{name}=<{described}>"


def _without_folder(name: str) -> str:
    path = PureWindowsPath(name)  # It takes either kind of slash.
    return path.name if path.anchor or len(path.parts) > 2 or Path(name).is_dir() else name


def _release(fit: Fit) -> str:
    return f"commtopic {fit.version or '0.2.0 or earlier'}"


def _seed(settings: dict[str, Any]) -> str:
    return f" (seed {settings['random_state']})" if "random_state" in settings else ""


def _reasons(left_out: dict[str, int]) -> str:
    return "; ".join(f"{reason}: {count:,}" for reason, count in left_out.items())


def _data(fit: Fit, left_out: dict[str, int]) -> Iterator[str]:
    text_of_post, files = fit.known_texts()[1], fit.inputs.files
    source = f" from {counted(len(files), 'file')}" if files else ""
    total = counted(sum(fit.inputs.left_out.values()), "row")
    after = f", after leaving out {total} ({_reasons(left_out)})" if left_out else ""
    yield f"We analysed {counted(len(text_of_post), 'post')}{source}{after}."
    yield (
        "Links, handles and emoji were removed, and retweets and other copies were grouped, which "
        f"gave {counted(int(text_of_post.max()) + 1, 'distinct text')}."
    )


def _steps(record: Record) -> Iterator[str]:
    fit, settings = record.fit, record.settings
    if isinstance(fit, CommunityFit):
        yield from _embedding(fit, settings)
        yield from _clustering(fit, settings)
    elif isinstance(fit, LDAFit):
        pool = _pool(settings)
        documents = f"documents made by pooling the posts of each {pool}" if pool else "the posts"
        yield (
            f"Latent Dirichlet allocation with {counted(settings['nr_topics'], 'topic')} and "
            f"symmetric priors of {fit.prior:.3g} was trained for {fit.passes} passes on "
            f"{documents}. Each post was then read alone, and given its most probable topic."
        )


def _encoder(fit: CommunityFit, settings: dict[str, Any]) -> str:
    if fit.default_encoder is None and fit.encoder_fingerprint is None:
        return "a method of our own choice, outside commtopic"
    name = fit.default_encoder or settings["embedding_model"]
    return _without_folder(name) if name else "an encoder of our own choice"


def _embedding(fit: CommunityFit, settings: dict[str, Any]) -> Iterator[str]:
    encoder = _encoder(fit, settings)
    if fit.estimator is None or fit.estimator.n_examples == len(fit.clustering.of_text):
        yield f"The texts were embedded with {encoder}."
    else:
        yield (
            f"At least {fit.estimator.n_examples:,} of the texts were embedded with {encoder}. The "
            "embeddings of any others were estimated by a linear model that was fitted on those."
        )


def _clustering(fit: CommunityFit, settings: dict[str, Any]) -> Iterator[str]:
    reducer, clusterer = settings["umap_model"] or "UMAP", settings["hdbscan_model"] or "HDBSCAN"
    size, n_texts = settings["sample_size"], len(fit.clustering.of_text)
    which = f"The embeddings of a sample of {size:,} texts" if n_texts > size else "The embeddings"
    yield (
        f"{which} were reduced with {reducer} and clustered with {clusterer}, and every text was "
        "assigned by its embedding and its words."
    )
    if (pool := _pool(settings)) and fit.context_weight:
        yield (
            f"What else was posted in a text's {pool} served as a prior for the "
            f"{fit.context_weight:.0%} of the texts where it passed a test on held-out words."
        )
    elif pool:
        yield f"Context from a text's {pool} did not pass a test on held-out words, and was unused."
    if (threshold := settings["similarity_threshold_merging"]) is not None:
        yield (
            "Clusters were merged by complete linkage where the cosine of their words (c-TF-IDF) "
            f"was above {threshold:g}."
        )
    if settings["nr_topics"]:
        yield f"They were then merged or split to {counted(settings['nr_topics'], 'topic')}."
    if fit.latest_batch:
        yield (
            "Not all the posts were in the first fit: later ones were assigned to its topics, or "
            "clustered into new ones."
        )


def _steering(fit: CommunityFit, shown: Callable[[str], str]) -> Iterator[str]:
    """What the user gave the model, and changed in it."""
    if fit.codebook:
        names = "; ".join(map(shown, fit.codebook))
        yield f"We gave the model a codebook of {counted(len(fit.codebook), 'subject')} ({names})."
    if fit.edits:
        edits = ", ".join(counted(n, edit) for edit, n in fit.edits.items())
        yield f"We then edited the topics ({edits})."


def _pool(settings: dict[str, Any]) -> str | None:
    pooling = settings["pooling"]
    if pooling == "community" and settings["communities"] is not None:
        return "community (as we defined them)"
    return None if pooling == "unpooled" else _POOLS.get(pooling, pooling)


def _outcome(fit: Fit) -> Iterator[str]:
    unplaced = fit.topics.sizes.get(-1, 0)
    yield (
        f"This gave {counted(len(fit.topics), 'topic')}; {counted(unplaced, 'post')} "
        f"({unplaced / len(fit.topics.subcluster_of_post):.1%}) are in none."
    )
    if named := len(fit.topics.summaries):
        yield f"A language model wrote labels and summaries for {counted(named, 'topic')}."


def _comparison(groups: GroupComparison, shown: Callable[[str], str]) -> Iterator[str]:
    without = f", leaving out {counted(groups.left_out, 'post')} in none" if groups.left_out else ""
    yield (
        f"We compared {len(groups.groups)} groups by {shown(groups.by)}{without}, with each post "
        "assigned by its words alone."
    )
    yield (
        "Shares have Wilson intervals and differences Newcombe intervals, on effective sample "
        "sizes from a jackknife over accounts, at 95% with Bonferroni's correction."
    )
    yield (
        "Words that set a group apart within a topic passed a binomial test at a false discovery "
        "rate of 5% (Benjamini-Hochberg)."
    )
