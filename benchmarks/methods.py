"""Every public method and command at three sizes, beside BERTopic's or gensim's where it has one.

    python benchmarks/methods.py [--sizes N...]

The tweets are synthetic, and both tools are given the same stand-in embeddings, so that the
encoder is not what is timed. BERTopic is given our topics, and gensim our model. Fitting them is
timed by fit.py and lda.py, and `compare` on large input by scale.py.
"""

import argparse
import copy
import io
import logging
import re
import tempfile
from contextlib import redirect_stdout
from pathlib import Path
from time import perf_counter

from bertopic import BERTopic
from bertopic.cluster import BaseCluster
from bertopic.dimensionality import BaseDimensionalityReduction
from harness import hardware, in_new_process, markdown, run_command
from synthetic import StandIn

from commtopic import CommunityTopic, PooledLDA, compare, read_posts
from commtopic.datasets import make_tweets

_QUICK, _MOST_REPEATS = 0.5, 3
_MOST_POSTS_COMPARED = 70_000


def seconds(work, model=None):
    """The best of a few calls if they are quick, each on a fresh copy, so that none is cached."""
    times = []
    while len(times) < _MOST_REPEATS and sum(times) < _QUICK:
        subject = copy.deepcopy(model)
        start = perf_counter()
        work(subject)
        times.append(perf_counter() - start)
    return min(times)


def shared_calls(posts, later, folder):
    """What both tools can do. A pair is ours and theirs."""
    docs, new = posts["text"].tolist(), later["text"].tolist()
    vectors, times = StandIn().encode(new), posts["created_at"].dt.tz_localize(None).tolist()
    classes, saved = posts["community"].tolist(), str(folder / "bertopic")
    return {
        "transform, a tenth as many": lambda m: m.transform(new, vectors),
        "transform, one post": lambda m: m.transform(new[:1], vectors[:1]),
        "get_topic_info": lambda m: m.get_topic_info(),
        "get_topic": lambda m: m.get_topic(0),
        "get_topics": lambda m: m.get_topics(),
        "get_topic_freq": lambda m: m.get_topic_freq(),
        "get_representative_docs": lambda m: m.get_representative_docs(),
        "get_document_info": lambda m: m.get_document_info(docs),
        "set_topic_labels": lambda m: m.set_topic_labels({0: "First"}),
        "find_topics": lambda m: m.find_topics("football"),
        "reduce_topics": lambda m: m.reduce_topics(docs, nr_topics=5),
        "merge_topics": lambda m: m.merge_topics(docs, [0, 1]),
        "update_topics": lambda m: m.update_topics(docs, n_gram_range=(1, 2)),
        "hierarchical_topics": lambda m: m.hierarchical_topics(docs),
        "topics_over_time": lambda m: m.topics_over_time(docs, times, nr_bins=20),
        "topics_per_class": lambda m: m.topics_per_class(docs, classes),
        "visualize_topics": lambda m: m.visualize_topics(),
        "visualize_barchart": lambda m: m.visualize_barchart(),
        "visualize_hierarchy": lambda m: m.visualize_hierarchy(),
        "visualize_heatmap": lambda m: m.visualize_heatmap(),
        "save": (lambda m: m.save(folder / "ours"), lambda m: m.save(saved, "safetensors", False)),
        "load": (lambda m: m.load(folder / "ours"), lambda m: m.load(saved)),
    }


def own_calls(later, folder):
    looking = ["get_representative_tweets", "get_theme_info", "get_community_info", "to_bertopic"]
    looking += ["topics_per_community", "get_topic_voices", "get_retweet_graph"]
    looking += [name for name in dir(CommunityTopic) if name.startswith("visualize_")]
    return {name: lambda m, name=name: getattr(m, name)() for name in looking} | {
        "probabilities_": lambda m: m.probabilities_,
        "get_most_relevant_documents": lambda m: m.get_most_relevant_documents(0),
        "get_topic_vectors, a tenth as many": lambda m: m.get_topic_vectors(later),
        "merge_similar_topics": lambda m: m.merge_similar_topics(0.3),
        "update, a tenth as many": lambda m: m.update(later),
        "write_gexf": lambda m: m.write_gexf(folder / "graph.gexf"),
        "visualize_course": lambda m: m.visualize_course(0),
        "brief": lambda m: m.brief(folder / "brief.md"),
        "report": lambda m: m.report(folder / "report.html"),
    }


def time_community_topic(posts, later, folder):
    ours, docs = CommunityTopic(embedding_model=StandIn()), posts["text"].tolist()
    start = perf_counter()
    ours.fit(posts)
    yield "fit", perf_counter() - start, None
    given = {"umap_model": BaseDimensionalityReduction(), "hdbscan_model": BaseCluster()}
    theirs = BERTopic(embedding_model=backend(), **given)
    theirs.fit(docs, StandIn().encode(docs), y=ours.topics_)
    shared = shared_calls(posts, later, folder)
    for name, call in shared.items():
        our_call, their_call = call if isinstance(call, tuple) else (call, call)
        yield name, seconds(our_call, ours), seconds(their_call, theirs)
    for name, call in own_calls(later, folder).items():
        if name not in shared:
            yield name, seconds(call, ours), None


def backend():
    from bertopic.backend import BaseEmbedder

    class Backend(BaseEmbedder):
        def embed(self, documents, verbose=False):
            return StandIn().encode(documents)

    return Backend()


def time_lda(posts, later):
    from gensim.corpora import Dictionary
    from gensim.utils import simple_preprocess

    model = PooledLDA()
    start = perf_counter()
    model.fit(posts)
    yield "PooledLDA.fit", perf_counter() - start, None
    theirs, words, new = model.to_gensim(), Dictionary([model.vocabulary_]), later["text"].tolist()
    yield (
        "PooledLDA.transform, a tenth as many",
        seconds(lambda m: m.transform(new), model),
        seconds(lambda _: theirs.inference([words.doc2bow(simple_preprocess(t)) for t in new])),
    )
    yield "PooledLDA.to_gensim", seconds(lambda m: m.to_gensim(), model), None


def time_files(posts, later, folder):
    file, new, out = (str(folder / name) for name in ("posts.csv", "later.csv", "result"))
    for table, path in ((posts, file), (later, new)):
        table.drop(columns=["mentions", "hashtags"]).to_csv(path, index=False)
    yield "read_posts", seconds(lambda _: read_posts(file)), None
    commands = {
        "commtopic inspect": ["inspect", file],
        "commtopic fit, real encoder": ["fit", file, "--out", out],
        "commtopic transform, real encoder": ["transform", f"{out}/model", new, "--out", f"{out}2"],
    }
    for name, arguments in commands.items():
        yield name, in_new_process(run_command, arguments=arguments)["seconds"], None
    if len(posts) <= _MOST_POSTS_COMPARED:
        models = [PooledLDA(), CommunityTopic(embedding_model=StandIn())]
        yield "compare, two models", seconds(lambda _: compare(posts, "label", models=models)), None


def measure(n):
    posts, later = make_tweets(n), make_tweets(n // 10, seed=1)
    with tempfile.TemporaryDirectory() as name, redirect_stdout(io.StringIO()):
        timings = [
            *time_community_topic(posts, later, Path(name)),
            *time_lda(posts, later),
            *time_files(posts, later, Path(name)),
        ]
    return {name: [ours, theirs] for name, ours, theirs in timings}


def table(results):
    def cell(ours, theirs):
        figure = f"{1000 * ours:,.0f}" if ours >= 0.01 else f"{1000 * ours:.2g}"
        return f"{figure} ({float(f'{theirs / ours:.2g}'):,g}×)" if theirs else figure

    runs = {f"{n:,}": run for n, run in sorted(results.items())}
    return [
        {"Call": re.sub("^[^,]+", r"`\g<0>`", name)}
        | {n: cell(*run[name]) for n, run in runs.items() if name in run}
        for name in next(iter(runs.values()))
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", type=int, default=[2000, 70_000, 700_000])
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    for warm_up in (CommunityTopic(embedding_model=StandIn()), PooledLDA()):
        warm_up.fit(make_tweets(500, seed=9))
    print(markdown(table({n: measure(n) for n in options.sizes})))
    print(hardware())


if __name__ == "__main__":
    main()
