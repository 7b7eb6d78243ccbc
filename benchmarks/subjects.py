"""Topics beside those of other tools, on corpora that are labelled by subject.

    python benchmarks/subjects.py FOLDER

Needs `pip install evoc`. Each model is fitted on all rows, without their labels, and is asked for
as many topics as there are labels. Rows that are already in --results are kept, unless --redo is
given.
"""

import argparse
from pathlib import Path
from statistics import mean

from harness import SUBJECT_CORPORA
from peers import BERTopicKMeans, EVoCPeer, PlainKMeans
from stored import Results, add_storing_options, labelled_nmi, publish, read_corpus

from commtopic import CommunityTopic

MODELS = {
    "CommunityTopic": CommunityTopic,
    "CommunityTopic, unpooled": lambda **settings: CommunityTopic(pooling="unpooled", **settings),
    "BERTopic, KMeans": BERTopicKMeans,
    "k-means": PlainKMeans,
    "EVoC": EVoCPeer,
}


def measure(posts, make_model, seeds):
    n_labels = posts["label"].drop_nulls().n_unique()
    unlabelled = posts.drop("label", "camp", strict=False)
    models = (make_model(nr_topics=n_labels, random_state=seed) for seed in range(seeds))
    return {"nmi": mean(labelled_nmi(posts, model.fit(unlabelled).topics_) for model in models)}


def table(results):
    rows = []
    for name in MODELS:
        scores = {corpus: results[corpus, name]["nmi"] for corpus in SUBJECT_CORPORA}
        rows.append({"Model": name} | scores | {"Mean": mean(scores.values())})
    return rows


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=MODELS)
    add_storing_options(parser, "subjects")
    options = parser.parse_args()
    results = Results(options.results)
    for corpus in SUBJECT_CORPORA:
        posts = read_corpus(options.folder, corpus)
        for name in options.models:
            if options.redo or (corpus, name) not in results:
                results[corpus, name] = measure(posts, MODELS[name], options.seeds)
    publish({"subjects": table(results)}, options.update_docs, page="quality.md")


if __name__ == "__main__":
    main()
