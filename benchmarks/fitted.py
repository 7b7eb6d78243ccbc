"""A fitted model's speed: `transform` beside BERTopic's, and a change of threshold.

    python benchmarks/fitted.py FILE

Both are fitted on the same embeddings of 10,000 posts, and given those of 10,000 other texts.
Each figure is the best of several calls, so that neither pays for compiling.
"""

import argparse
from timeit import repeat

import polars as pl
from bertopic import BERTopic
from harness import hardware, markdown

from commtopic import CommunityTopic
from commtopic.embedding.embed import embed
from commtopic.embedding.encoders import ENGLISH_MODEL, choose_encoder
from commtopic.posts.corpus import Corpus

_POSTS = 10_000


def best(work, times):
    return min(repeat(work, number=1, repeat=times))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    corpus = Corpus(parser.parse_args().file)
    posts = corpus.posts[corpus.texts.rows].with_columns(pl.Series("clean", corpus.texts.clean))
    posts = posts.sample(2 * _POSTS, shuffle=True, seed=0)
    vectors = embed(posts["clean"].to_list(), choose_encoder(ENGLISH_MODEL, None, ours=True))
    texts = posts["text"].to_list()

    ours = CommunityTopic()
    fitting = best(lambda: ours.fit(posts[:_POSTS], vectors[:_POSTS]), 2)
    encoder = choose_encoder(ENGLISH_MODEL, None, ours=True)
    embedding = best(lambda: encoder.encode(posts["clean"][:_POSTS].to_list()), 1)
    theirs = BERTopic().fit(texts[:_POSTS], vectors[:_POSTS])

    rows = []
    for n, times in ((_POSTS, 3), (1, 30)):
        new = slice(_POSTS, _POSTS + n)
        seconds = [
            best(lambda model=model, new=new: model.transform(texts[new], vectors[new]), times)
            for model in (ours, theirs)
        ]
        figures = {"commtopic, ms": 1000 * seconds[0], "BERTopic, ms": 1000 * seconds[1]}
        rows.append({"Posts": n} | figures | {"Times as fast": seconds[1] / seconds[0]})
    print(markdown(rows))
    for threshold in (0.7, 0.3, 0.1):
        seconds = best(lambda threshold=threshold: ours.merge_similar_topics(threshold), 3)
        print(
            f"Threshold {threshold}: {seconds / (embedding + fitting):.1%} of a fit of "
            f"{embedding + fitting:.1f} s, and {seconds / fitting:.1%} of it without the embedding"
        )
    print(hardware())


if __name__ == "__main__":
    main()
