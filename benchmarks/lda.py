"""Community-pooled LDA beside the usual recipe and tomotopy: speed and NMI.

    python benchmarks/lda.py FOLDER

Each trains 10 topics on the earliest 80% of each label, then gives every post a topic vector.
Rows that are already in --results are kept, unless --redo is given.
"""

import argparse
import re
from collections import Counter, defaultdict
from itertools import product
from pathlib import Path
from statistics import mean

import numpy as np
from harness import FOUR_CORPORA
from stored import Results, add_storing_options, publish, read_corpus

from commtopic import PooledLDA
from commtopic.arrays import grouping, look_up
from commtopic.evaluation.metrics import nmi
from commtopic.evaluation.runs import timed, warm_up_lda
from commtopic.evaluation.trial import prepare_trial
from commtopic.lda.inference import infer_mixtures
from commtopic.models.lda import peak_topics
from commtopic.pooling.schemes import pool_posts
from commtopic.text.corpus import Corpus
from commtopic.text.words import count_known_words

N_TOPICS = 10
GIBBS_SWEEPS = 500


def pooled_counts(corpus, counts, seed):
    pools = pool_posts(corpus.posts, "community", seed=seed)
    return (pools @ grouping(corpus.texts.of_post, len(corpus.texts)).T @ counts).tocsr()


def ours(trial, seed):
    model = PooledLDA(nr_topics=N_TOPICS, random_state=seed)

    def whole_job():
        train = Corpus(trial.train)
        model.fit(train)
        return np.vstack([model.get_topic_vectors(side) for side in (train, trial.test)])

    vectors = timed(whole_job)
    # The two steps again, each alone, on the same input as the recipe's: words already found.
    train, everyone = Corpus(trial.train), Corpus(trial.posts)
    counts = count_known_words(train.texts.clean, model.vocabulary_)
    bags = count_known_words(everyone.cleaned["clean"].to_list(), model.vocabulary_)
    return {
        "nmi": nmi(trial.labels, peak_topics(vectors.value)),
        "seconds": vectors.seconds,
        "pooling": timed(lambda: pooled_counts(train, counts, seed)).seconds,
        "inference": timed(lambda: infer_mixtures(bags, model.topic_words_, model.prior_)).seconds,
        "passes": model.passes_,
    }


def recipe(trial, seed, passes):
    """networkx, python-louvain, joined strings, and gensim called for each tweet."""
    import community as python_louvain
    import networkx as nx
    from gensim.corpora import Dictionary
    from gensim.models import LdaModel

    from commtopic.text.words import stop_words

    stopped = stop_words("en")
    rows = trial.train.select("author", "retweet_of_author", "text").rows()
    texts = trial.posts["text"].to_list()

    def words(text):
        found = re.findall(r"[^\W\d]\w+", re.sub(r"https?://\S+|@\w+", " ", text.lower()))
        return [word for word in found if word not in stopped]

    def pool():
        graph = nx.Graph()
        edges = Counter(tuple(sorted(row[:2])) for row in rows if row[1] and row[0] != row[1])
        graph.add_weighted_edges_from((*edge, weight) for edge, weight in edges.items())
        partition = python_louvain.best_partition(graph, random_state=seed)
        pools = defaultdict(list)
        for author, _, text in rows:
            pools[partition.get(author, author)].append(text)
        return [" ".join(pool) for pool in pools.values()]

    def train():
        documents = [words(document) for document in pools.value]
        dictionary = Dictionary(documents)
        bags = [dictionary.doc2bow(document) for document in documents]
        # By default gensim also spends time on perplexities that nobody reads.
        return LdaModel(bags, N_TOPICS, dictionary, passes=passes, eval_every=0, random_state=seed)

    pools = timed(pool)
    lda = timed(train)
    bags = timed(lambda: [lda.value.id2word.doc2bow(words(text)) for text in texts])
    vectors = timed(lambda: [lda.value.get_document_topics(bag, 0.0) for bag in bags.value])
    topics = [max(vector, key=lambda pair: pair[1])[0] for vector in vectors.value]
    return {
        "nmi": nmi(trial.labels, np.array(topics)),
        "seconds": sum(step.seconds for step in (pools, lda, bags, vectors)),
        "pooling": pools.seconds,
        "inference": vectors.seconds,
    }


def gibbs(trial, seed):
    """tomotopy with its own priors, on our pools and our vocabulary."""
    import tomotopy

    def documents(counts):
        spans = zip(counts.indptr, counts.indptr[1:], strict=False)
        words = (counts.indices[a:b].repeat(counts.data[a:b].astype(int)) for a, b in spans)
        return {row: ids.astype(str).tolist() for row, ids in enumerate(words) if len(ids)}

    train, everyone = Corpus(trial.train), Corpus(trial.posts)
    vocabulary = PooledLDA(passes=1).fit(train).vocabulary_
    lda = tomotopy.LDAModel(k=N_TOPICS, seed=seed)
    counts = count_known_words(train.texts.clean, vocabulary)
    for document in documents(pooled_counts(train, counts, seed)).values():
        lda.add_doc(document)
    lda.train(GIBBS_SWEEPS, workers=1)

    texts = documents(count_known_words(everyone.texts.clean, vocabulary))
    shares, _ = lda.infer([lda.make_doc(words) for words in texts.values()], workers=1)
    topics = np.full(len(everyone.texts), -1)
    topics[list(texts)] = np.argmax(shares, axis=1)
    return {"nmi": nmi(trial.labels, look_up(topics, everyone.texts.of_post))}


def tables(results):
    corpora = list(dict.fromkeys(corpus for corpus, _, _ in results))

    def average(tool, figure, among):
        rows = [row for (c, _, t), row in results.items() if t == tool and c in among]
        return mean(row[figure] for row in rows) if rows else None

    def against(figure, corpus):
        own, usual = (average(tool, figure, [corpus]) for tool in ("ours", "recipe"))
        return f"{own:.2f} / {usual:.2f} ({usual / own:.1f}×)"

    steps = {"Whole job": "seconds", "Pooling": "pooling", "Inference": "inference"}
    peers = {"Over the recipe": "recipe", "Over tomotopy": "tomotopy"}

    def lead(peer, among):
        ours, theirs = (average(tool, "nmi", among) for tool in ("ours", peer))
        return ours and theirs and f"{ours - theirs:+.3f}"

    return {
        "lda speed": [
            {"Corpus": corpus, "Passes": float(average("ours", "passes", [corpus]))}
            | {heading: against(figure, corpus) for heading, figure in steps.items()}
            for corpus in corpora
            if average("ours", "passes", [corpus])
        ],
        "lda nmi": [
            {"Corpus": name} | {head: lead(peer, among) for head, peer in peers.items()}
            for name, among in [*((c, [c]) for c in corpora), ("Mean", corpora)]
        ],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--corpora", nargs="+", default=FOUR_CORPORA)
    peers = ("recipe", "tomotopy")
    parser.add_argument("--peers", nargs="+", choices=peers, default=peers)
    parser.add_argument("--seeds", type=int, default=3)
    add_storing_options(parser, "lda")
    options = parser.parse_args()
    results = Results(options.results)
    for corpus, seed, peer in product(options.corpora, range(options.seeds), options.peers):
        if options.redo or (corpus, seed, peer) not in results:
            warm_up_lda()
            trial = prepare_trial(
                read_corpus(options.folder, corpus), "label", None, False, "label"
            )
            if peer == "tomotopy":
                results[corpus, seed, peer] = gibbs(trial, seed)
            else:
                results[corpus, seed, "ours"] = own = ours(trial, seed)
                results[corpus, seed, peer] = recipe(trial, seed, own["passes"])
    publish(tables(results), options.update_docs)


if __name__ == "__main__":
    main()
