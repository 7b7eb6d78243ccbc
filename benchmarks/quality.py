"""CommunityTopic's topics beside those of other tools, at 10 topics on the same split.

    python benchmarks/quality.py FOLDER

Needs `pip install turftopic top2vec`, best in an environment of their own. Rows that are already
in --results are kept, unless --redo is given.
"""

import argparse
from pathlib import Path
from statistics import mean

from comparison import QUERY_WORDS, TRACKS
from harness import FOUR_CORPORA
from peers import BERTopicKMeans, Top2VecPeer, TurftopicGMM
from stored import Results, add_storing_options, publish, read_corpus

from commtopic import CommunityTopic, Comparison
from commtopic.evaluation.runs import METRICS

MODELS = {
    "CommunityTopic": CommunityTopic,
    "CommunityTopic, unpooled": lambda: CommunityTopic(pooling="unpooled"),
    "BERTopic, KMeans": BERTopicKMeans,
    "Turftopic, GMM": TurftopicGMM,
    "Top2Vec": Top2VecPeer,
}


def measure(options, results):
    for track in options.tracks:
        for corpus in options.corpora:
            wanted = [
                n for n in options.models if options.redo or (corpus, track, n) not in results
            ]
            if not wanted:
                continue
            comparison = Comparison(
                read_corpus(options.folder, corpus),
                "label",
                mask=QUERY_WORDS.get(corpus, True) if track == "masked" else False,
                models={name: MODELS[name]() for name in wanted},
                split="label",
                seeds=options.seeds,
            )
            agreement = comparison.agreement()
            for name in wanted:
                between_seeds = {"agreement_self": float(agreement.loc[name, name])}
                results[corpus, track, name] = comparison.row(name) | between_seeds


def tables(results):
    corpora = list(dict.fromkeys(corpus for corpus, _, _ in results))
    print(f"Each cell gives {' / '.join(corpora)}.")

    def table(track, columns, averaged):
        rows = []
        for name in MODELS:
            found = [results.get((corpus, track, name)) for corpus in corpora]
            if all(found):
                cells = {
                    heading: " / ".join(_figure(row.get(column)) for row in found)
                    for heading, column in columns.items()
                }
                means = {h: mean(row[column] for row in found) for h, column in averaged.items()}
                rows.append(
                    {"Model": name, "Seeds": min(r["seeds"] for r in found)} | cells | means
                )
        return rows

    metrics = dict(zip(("Purity", "NMI", "Classification", "Retrieval"), METRICS, strict=True))
    harder = {"Mean NMI": "nmi", "Unseen": "nmi_unseen", "Text only": "nmi_text_only"}
    words = {"Coherence": "coherence", "Diversity": "diversity", "Between seeds": "agreement_self"}
    return {track: table(track, metrics, harder) for track in TRACKS} | {
        "words": table("unmasked", words, {})
    }


def _figure(value):
    return "–" if value is None else f"{value:.2f}".replace("0.", ".")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--corpora", nargs="+", default=FOUR_CORPORA)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=MODELS)
    parser.add_argument("--tracks", nargs="+", choices=TRACKS, default=TRACKS)
    parser.add_argument("--seeds", type=int, default=3)
    add_storing_options(parser, "quality")
    options = parser.parse_args()
    results = Results(options.results)
    measure(options, results)
    publish(tables(results), options.update_docs, page="quality.md")


if __name__ == "__main__":
    main()
