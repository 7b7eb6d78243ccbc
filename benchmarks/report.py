"""The size of the report, and the time that it and the brief add to `fit`.

    python benchmarks/report.py [FILE...] [--synthetic 70000 700000] [--quick]

Each run is a new process. The time of `fit` leaves out reading and, nearly all of it, encoding:
a file's embeddings come from your cache once it has been fitted, and those of synthetic tweets are
made from their words beforehand. A first `fit` takes longer, and the report's share of it is less.
"""

import argparse
import tempfile
import time
from pathlib import Path

from harness import hardware, in_new_process, markdown

_DIMENSIONS = 32
_QUICK_CLUSTERS = 200


def word_embeddings(texts):
    """The sum of a random vector for each word."""
    import numpy as np
    from sklearn.feature_extraction.text import CountVectorizer

    counts = CountVectorizer(stop_words="english", token_pattern=r"\b[a-z]+\b").fit_transform(texts)
    return counts @ np.random.default_rng(0).normal(size=(counts.shape[1], _DIMENSIONS))


def quick_parts():
    from sklearn.cluster import MiniBatchKMeans
    from sklearn.decomposition import PCA

    return {"umap_model": PCA(16), "hdbscan_model": MiniBatchKMeans(_QUICK_CLUSTERS)}


def measure(source, quick):
    from commtopic import CommunityTopic, read_posts
    from commtopic.cli.results import Options, write_report
    from commtopic.datasets import make_tweets

    synthetic = isinstance(source, int)
    tweets = make_tweets(source) if synthetic else read_posts(source)
    embeddings = word_embeddings(tweets["text"]) if synthetic else None
    model = CommunityTopic(**quick_parts() if quick else {})
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        model.fit(tweets, embeddings)
        fitted = time.perf_counter()
        write_report(model.get_view(), Options(), Path(folder))
        written = time.perf_counter()
        size = Path(folder, "report.html").stat().st_size
    row = {
        "posts": "synthetic" if synthetic else Path(source).stem,
        "rows": f"{len(tweets):,}",
        "topics": max(model.topics_) + 1,
        "fit, s": fitted - start,
        "report, s": written - fitted,
        "added": f"{(written - fitted) / (fitted - start):.1%}",
        "MB": size / 1e6,
    }
    return {"row": row}


def main():
    from commtopic.embedding.cache import cache_file

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", help="files of posts")
    parser.add_argument("--synthetic", type=int, nargs="+", default=[], metavar="POSTS")
    parser.add_argument(
        "--quick", action="store_true", help="PCA and k-means, not UMAP and HDBSCAN"
    )
    options = parser.parse_args()
    cache = {"COMMTOPIC_CACHE": str(cache_file().parent)}
    rows = [
        in_new_process(measure, environment=cache, source=source, quick=options.quick)["row"]
        for source in (*options.files, *options.synthetic)
    ]
    print(markdown(rows), hardware(), sep="\n\n")


if __name__ == "__main__":
    main()
