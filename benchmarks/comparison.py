"""The two tables of Albanese and Feuerstein, on a folder of labelled corpora.

    python benchmarks/comparison.py FOLDER

A corpus is NAME.parquet with a `label` column. Rows that are already in --results are kept,
unless --redo is given.
"""

import argparse
from pathlib import Path

from harness import FOUR_CORPORA
from stored import Results, add_storing_options, publish, read_corpus

from commtopic import Comparison, PooledLDA
from commtopic.evaluation.runs import METRICS
from commtopic.pooling.schemes import SCHEMES

N_TOPICS = 10
KINDS = ("lda", "lda-random", "bertopic")
TRACKS = ("masked", "unmasked")
# The labels of stocknet are sectors; what was searched for is the cashtags.
QUERY_WORDS = {"stocknet": ["$*"]}


def models_of(kind):
    if kind == "bertopic":
        from bertopic import BERTopic
        from sklearn.cluster import KMeans
        from sklearn.feature_extraction.text import CountVectorizer

        words = CountVectorizer(stop_words="english")
        # Merging HDBSCAN's many clusters down to ten serves it badly, so it also gets k-means.
        k_means = KMeans(n_clusters=N_TOPICS, n_init=10, random_state=0)
        return {
            "BERTopic": BERTopic(vectorizer_model=words),
            "BERTopic, k-means": BERTopic(vectorizer_model=words, hdbscan_model=k_means),
        }
    name, start = ("LDA", "clusters") if kind == "lda" else ("Plain LDA", "random")
    return {f"{name}, {p}": PooledLDA(pooling=p, start=start) for p in SCHEMES}


def measure(options, results):
    models = {name: model for kind in options.models for name, model in models_of(kind).items()}
    for track in options.tracks:
        for corpus in options.corpora:
            wanted = [n for n in models if options.redo or (corpus, track, n) not in results]
            if not wanted:
                continue
            comparison = Comparison(
                read_corpus(options.folder, corpus),
                "label",
                mask=QUERY_WORDS.get(corpus, True) if track == "masked" else False,
                models=models,
                nr_topics=N_TOPICS,
                split="label",
                seeds=options.seeds,
                verbose=True,
            )
            for name in wanted:
                results[corpus, track, name] = comparison.row(name)


def tables(results):
    corpora = list(dict.fromkeys(corpus for corpus, _, _ in results))
    order = ["LDA", "BERTopic", "Plain LDA"]
    names = sorted(
        dict.fromkeys(name for _, _, name in results), key=lambda n: order.index(n.split(",")[0])
    )
    plain = [name for name in names if name.startswith("Plain")]
    ours = [name for name in names if name not in plain]

    def across(track, names, columns):
        """A row for each model, whose cells give the corpora side by side as the paper's do."""
        return [
            {"Model": name}
            | {
                heading: " / ".join(
                    figure(results.get((corpus, track, name), {}).get(column), column)
                    for corpus in corpora
                )
                for heading, column in columns.items()
            }
            for name in names
            if any((corpus, track, name) in results for corpus in corpora)
        ]

    metrics = dict(zip(("Purity", "NMI", "Classification", "Retrieval"), METRICS, strict=True))
    scores = metrics | {"Seconds": "seconds"}
    pools = {"Documents": "documents", "Largest": "largest_words", "Mean": "mean_words"}
    words = {"Coherence": "coherence", "Diversity": "diversity", "No topic": "no_topic"}
    steps = {
        s.capitalize(): f"seconds_{s}" for s in ("embedding", "pooling", "fitting", "inference")
    }
    blind = {"Commonest label": "majority_share", "Author's usual label": "author_guess"}
    print(f"Each cell gives {' / '.join(corpora)}.")
    return {
        "masked": across("masked", ours, scores),
        "unmasked": across("unmasked", ours, metrics),
        "unseen": across("masked", ours, {h: f"{m}_unseen" for h, m in metrics.items()}),
        "text only": across("masked", ours, {h: f"{m}_text_only" for h, m in metrics.items()}),
        "plain masked": across("masked", plain, scores),
        "plain unmasked": across("unmasked", plain, metrics),
        "words": across("masked", ours, {"Topics": "topics"} | words),
        "seconds": across("masked", ours, steps),
        "pools": across("unmasked", [n for n in names if n.startswith("LDA")], pools),
        "baselines": [row | {"Model": "No topics"} for row in across("masked", names[:1], blind)],
    }


def figure(value, column):
    if value is None:
        return "–"
    if column.startswith("seconds"):
        return f"{value:.2g}" if 0.1 <= value < 10 else f"{value:,.{2 if 0 < value < 0.1 else 0}f}"
    if column in ("topics", "documents", "largest_words", "mean_words"):
        return f"{value:,.0f}"
    return f"{value:.2f}".replace("0.", ".")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--corpora", nargs="+", help="by default the four, or else all there are")
    parser.add_argument("--models", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--tracks", nargs="+", choices=TRACKS, default=TRACKS)
    parser.add_argument("--seeds", type=int, default=1)
    add_storing_options(parser, "comparison")
    options = parser.parse_args()
    found = sorted(path.stem for path in options.folder.glob("*.parquet"))
    if not found:
        parser.error(f"{options.folder} has no Parquet file")
    options.corpora = options.corpora or (FOUR_CORPORA if {*FOUR_CORPORA} <= {*found} else found)
    results = Results(options.results)
    measure(options, results)
    publish(tables(results), options.update_docs)


if __name__ == "__main__":
    main()
