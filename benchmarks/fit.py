"""From file to topics: the `commtopic fit` command beside stock BERTopic on the raw texts.

    python benchmarks/fit.py FOLDER [CORPUS...]

Each run is a new process with an empty embedding cache. Models are downloaded and numba's
compiled code is cached beforehand, for both tools. Cases that are already in --results are kept,
unless --redo is given; the two tools of a case always run one straight after the other.
"""

import argparse
import os
import tempfile
from itertools import combinations
from pathlib import Path

from harness import FOUR_CORPORA, hardware, in_new_process, run_command, stage_table
from stored import Results, add_storing_options, publish

_WARM_UP_POSTS = 4200  # Above 4,096, so that UMAP compiles its approximate search too.
_FEW_POSTS = 2000
WHOLE, FEW, GIVEN = "whole", f"{_FEW_POSTS:,} posts", "embeddings given"


def run_commtopic_given(file, embeddings):
    import numpy as np

    from commtopic import CommunityTopic

    CommunityTopic().fit(file, np.load(embeddings))
    return {}


def run_bertopic(file, embeddings=None):
    import numpy as np
    import pandas as pd
    from bertopic import BERTopic

    texts = pd.read_parquet(file)["text"].tolist()
    topics, _ = BERTopic().fit_transform(texts, embeddings and np.load(embeddings))
    return {"topics": max(topics) + 1, "no_topic": topics.count(-1) / len(topics)}


def check_result(out):
    """What an analyst would hold against the result, judged apart from the library's own rules."""
    from difflib import SequenceMatcher

    import pandas as pd
    from sklearn.metrics import normalized_mutual_info_score

    from commtopic import CommunityTopic
    from commtopic.text.corpus import Corpus

    posts = pd.read_parquet(f"{out}/posts.parquet")
    model = CommunityTopic.load(f"{out}/model")
    clean = Corpus(posts).cleaned["clean"].str.to_lowercase().to_numpy()
    quotes = [clean[rows] for _, rows in model.get_representative_tweets().groupby("Topic")["Row"]]
    pairs = (pair for texts in quotes for pair in combinations(texts, 2))
    labelled = posts["n_labels"] == 1
    at_ten = pd.Series(model.reduce_topics(nr_topics=10).topics_)
    checks = {
        "topics": int(posts["topic"].max()) + 1,
        "no_topic": float((posts["topic"] < 0).mean()),
        "topics_of_one_tweet": sum(len(texts) < 2 for texts in quotes),
        "alike_quotes": sum(SequenceMatcher(None, *pair).ratio() > 0.9 for pair in pairs),
        "nmi": normalized_mutual_info_score(posts["label"][labelled], at_ten[labelled]),
    }
    return {"checks": checks}


def write_sample(file, n, to):
    import pandas as pd

    pd.read_parquet(file).sample(n, random_state=0).to_parquet(to)
    return {}


def write_embeddings(file, to):
    """Of the cleaned texts; of the raw one, where cleaning leaves nothing."""
    import numpy as np
    from peers import encode

    from commtopic.text.corpus import Corpus

    corpus = Corpus(file)
    clean = corpus.cleaned["clean"]
    np.save(to, encode(clean.zip_with(clean != "", corpus.posts["text"])))
    return {}


def from_file(file):
    with tempfile.TemporaryDirectory() as out:
        ours = in_new_process(run_command, arguments=["fit", file, "--out", out])
        ours |= in_new_process(check_result, out=out)["checks"]
    return {"ours": ours, "theirs": in_new_process(run_bertopic, file=file)}


def from_sample(file, n=_FEW_POSTS):
    # A child's peak memory starts from its parent's, so this process loads no data itself.
    with tempfile.TemporaryDirectory() as folder:
        in_new_process(write_sample, file=file, n=n, to=(sample := f"{folder}/posts.parquet"))
        return from_file(sample)


def from_embeddings(file):
    with tempfile.TemporaryDirectory() as folder:
        usual_cache = {"COMMTOPIC_CACHE": os.environ.get("COMMTOPIC_CACHE", "")}
        given = f"{folder}/embeddings.npy"
        in_new_process(write_embeddings, environment=usual_cache, file=file, to=given)
        jobs = {"ours": run_commtopic_given, "theirs": run_bertopic}
        return {who: in_new_process(job, file=file, embeddings=given) for who, job in jobs.items()}


CASES = {WHOLE: from_file, FEW: from_sample, GIVEN: from_embeddings}


def tables(results):
    def both(run, figure, form):
        return " / ".join(format(run[who][figure], form) for who in ("ours", "theirs"))

    def speed(run):
        ratio = run["theirs"]["seconds"] / run["ours"]["seconds"]
        return {"Seconds": both(run, "seconds", ",.1f"), "Times as fast": ratio}

    def quality(run):
        return {
            "Peak MB": both(run, "megabytes", ",.0f"),
            "Share": f"{run['ours']['megabytes'] / run['theirs']['megabytes']:.0%}",
            "BERTopic's topics": f"{run['theirs']['topics']:,}",
            "In none of them": f"{run['theirs']['no_topic']:.0%}",
        }

    whole = {corpus: run for (case, corpus), run in results.items() if case == WHOLE}
    return {
        WHOLE: [{"Corpus": corpus} | speed(run) | quality(run) for corpus, run in whole.items()],
        "stages": stage_table({corpus: run["ours"] for corpus, run in whole.items()}),
        "other cases": [
            {"Case": case, "Corpus": corpus} | speed(run)
            for (case, corpus), run in sorted(results.items())
            if case != WHOLE
        ],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a folder of labelled Parquet corpora")
    parser.add_argument("corpora", nargs="*", default=FOUR_CORPORA)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES)
    add_storing_options(parser, "fit")
    options = parser.parse_args()
    results = Results(options.results)
    files = {corpus: str(options.folder / f"{corpus}.parquet") for corpus in options.corpora}
    wanted = [(case, corpus) for case in options.cases for corpus in options.corpora]
    if wanted := [key for key in wanted if options.redo or key not in results]:
        from_sample(files[options.corpora[0]], _WARM_UP_POSTS)
    for case, corpus in wanted:
        results[case, corpus] = CASES[case](files[corpus])
    publish(tables(results), options.update_docs, page="speed.md")
    print(hardware())


if __name__ == "__main__":
    main()
