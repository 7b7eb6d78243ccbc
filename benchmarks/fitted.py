"""A fitted model's speed: `transform` beside BERTopic's, and a change of threshold.

    python benchmarks/fitted.py FILE

Both are fitted on the same embeddings of 10,000 posts. New posts come with their embeddings, or
else each tool runs its own encoder, with our cache off. Each figure is the best of several calls.
"""

import argparse
import os
import tempfile
from timeit import repeat

from bertopic import BERTopic
from harness import hardware
from peers import encode
from stored import publish

from commtopic import CommunityTopic
from commtopic.embedding.hub import ENGLISH_MODEL
from commtopic.text.corpus import Corpus

_POSTS = 10_000
# How many new posts, whether their embeddings are given, and how many calls.
_CASES = [(_POSTS, True, 3), (1, True, 30), (_POSTS, False, 1), (1, False, 30)]


def best(work, times):
    return min(repeat(work, number=1, repeat=times))


def other_methods(ours, theirs, texts):
    """BERTopic saves in its quickest way: as safetensors, without its encoder."""
    with tempfile.TemporaryDirectory() as folder:
        mine, its = f"{folder}/ours", f"{folder}/theirs"
        calls = {
            "get_document_info": (ours.get_document_info, lambda: theirs.get_document_info(texts)),
            "save": (
                lambda: ours.save(mine),
                lambda: theirs.save(its, "safetensors", False, save_ctfidf=True),
            ),
            "load": (lambda: CommunityTopic.load(mine), lambda: BERTopic.load(its)),
        }
        return [
            {"Method": name, "commtopic, ms": 1000 * best(a, 5), "BERTopic, ms": 1000 * best(b, 5)}
            for name, (a, b) in calls.items()
        ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    parser.add_argument("--update-docs", action="store_true")
    options = parser.parse_args()
    os.environ["COMMTOPIC_CACHE_MB"] = "0"
    corpus = Corpus(options.file)
    posts = corpus.posts[corpus.texts.rows].with_columns(corpus.texts.clean)
    posts = posts.sample(2 * _POSTS, shuffle=True, seed=0)
    vectors, texts = encode(posts["clean"]), posts["text"].to_list()

    ours = CommunityTopic()
    fitting = best(lambda: ours.fit(posts[:_POSTS]), 1)
    theirs = BERTopic(embedding_model=ENGLISH_MODEL).fit(texts[:_POSTS], vectors[:_POSTS])

    rows = []
    for n, given, times in _CASES:
        new = texts[_POSTS : _POSTS + n], vectors[_POSTS : _POSTS + n] if given else None
        seconds = [best(lambda m=m, new=new: m.transform(*new), times) for m in (ours, theirs)]
        rows.append(
            {
                "Posts": f"{n:,}",
                "Embeddings": "given" if given else "each tool's own",
                "commtopic, ms": 1000 * seconds[0],
                "BERTopic, ms": 1000 * seconds[1],
                "Times as fast": f"{seconds[1] / seconds[0]:.1f}",
            }
        )
    others = other_methods(ours, theirs, texts[:_POSTS])
    thresholds = [
        {"Threshold": f"{value}", "Share of the fit's time": f"{seconds / fitting:.1%}"}
        for value in (0.7, 0.3, 0.1)
        for seconds in [best(lambda value=value: ours.merge_similar_topics(value), 3)]
    ]
    tables = {"transform": rows, "other methods": others, "thresholds": thresholds}
    publish(tables, options.update_docs, page="speed.md")
    print(hardware())


if __name__ == "__main__":
    main()
