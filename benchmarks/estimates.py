"""What estimating embeddings costs the topics, against the encoder reading every text.

    python benchmarks/estimates.py FOLDER [CORPUS...]

The corpora may be in subfolders. Rows that are already in --results are kept, unless --redo is
given.
"""

import argparse
from pathlib import Path
from statistics import mean

import numpy as np
import polars as pl
from harness import FOUR_CORPORA, SUBJECT_CORPORA, find_corpus
from peers import encode
from stored import Results, add_storing_options, labelled_nmi, publish, read_corpus

from commtopic import CommunityTopic
from commtopic.arrays import unit_rows
from commtopic.text.corpus import Corpus

GROUPS = {"Subjects": SUBJECT_CORPORA, "Events": FOUR_CORPORA}


def nearest_name(posts, model):
    """The share of labelled posts whose saved vector is nearest to their own label's name."""
    clustering, names = model.fitted_.clustering, posts["label"].drop_nulls().unique().sort()
    rows = np.flatnonzero(posts["label"].is_not_null().to_numpy() & (clustering.text_of_post >= 0))
    vectors = unit_rows(encode(names.str.replace_all("_", " ")) - clustering.mean)
    nearest = (clustering.vectors[clustering.text_of_post[rows]] @ vectors.T).argmax(axis=1)
    return (names.gather(nearest) == posts["label"].gather(rows)).mean()


def measure(posts, n_topics, estimate, seeds):
    corpus, rows = Corpus(posts), []
    for seed in range(seeds):
        model = CommunityTopic(estimate_embeddings=estimate, random_state=seed).fit(corpus)
        row = {"default": labelled_nmi(posts, model.topics_), "name": nearest_name(posts, model)}
        rows.append(row | {"nmi": labelled_nmi(posts, model.reduce_topics(n_topics).topics_)})
    return pl.DataFrame(rows).mean().row(0, named=True)


def table(results):
    def row(name, corpora):
        def pair(figure):
            means = (mean(results[c, estimate][figure] for c in corpora) for estimate in (1, 0))
            return " / ".join(f"{value:.3f}" for value in means)

        figures = {"NMI": "nmi", "NMI, default topics": "default", "Nearest name": "name"}
        return {"Corpus": name} | {heading: pair(figure) for heading, figure in figures.items()}

    rows = []
    for group, corpora in GROUPS.items():
        if measured := [corpus for corpus in corpora if (corpus, False) in results]:
            rows += [*(row(corpus, [corpus]) for corpus in measured), row(f"**{group}**", measured)]
    return rows


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("corpora", nargs="*", default=SUBJECT_CORPORA + FOUR_CORPORA)
    parser.add_argument("--seeds", type=int, default=3)
    add_storing_options(parser, "estimates")
    options = parser.parse_args()
    results = Results(options.results)
    for corpus in options.corpora:
        posts = read_corpus(find_corpus(options.folder, corpus).parent, corpus)
        n_topics = posts["label"].drop_nulls().n_unique() if corpus in SUBJECT_CORPORA else 10
        for estimate in (True, False):
            if options.redo or (corpus, estimate) not in results:
                results[corpus, estimate] = measure(posts, n_topics, estimate, options.seeds)
    publish({"estimates": table(results)}, options.update_docs, page="quality.md")


if __name__ == "__main__":
    main()
