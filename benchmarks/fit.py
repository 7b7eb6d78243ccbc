"""From file to topics: the `commtopic fit` command beside stock BERTopic on the raw texts.

    python benchmarks/fit.py FOLDER [CORPUS...] [--cases CASE...]

The corpora may be in subfolders. The case "static model" needs `pip install ".[bench]"`.
Each run is a new process with an empty embedding cache. Models are downloaded and BERTopic's numba
code is cached beforehand. Rows that are already in --results are kept, unless --redo is given; the
two tools of a row always run one straight after the other.
"""

import argparse
import os
import tempfile
import time
from itertools import combinations
from pathlib import Path

from harness import FOUR_CORPORA, find_corpus, hardware, in_new_process, run_command, stage_table
from stored import Results, add_storing_options, publish

_WARM_UP_POSTS = 4200  # Above 4,096, so that UMAP compiles its approximate search too.
_FEW_POSTS = 2000
WHOLE, FEW, GIVEN, STATIC = "whole", f"{_FEW_POSTS:,} posts", "embeddings given", "static model"
CORPORA = (*FOUR_CORPORA, "congress", "spanish")
# BERTopic has to be told; commtopic finds out.
LANGUAGES = {"spanish": "multilingual"}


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
    model = BERTopic(language=LANGUAGES.get(Path(file).stem, "english"))
    topics, _ = model.fit_transform(texts, embeddings and np.load(embeddings))
    return {"topics": max(topics) + 1, "no_topic": topics.count(-1) / len(topics)}


def distil(to):
    from model2vec.distill import distill

    from commtopic.embedding.hub import ENGLISH_MODEL

    distill(ENGLISH_MODEL).save_pretrained(to)
    return {}


def run_static_bertopic(file, static_model):
    """Its NMI is the best with or without its outliers placed, and reduced or not."""
    import pandas as pd
    from bertopic import BERTopic
    from model2vec import StaticModel

    posts = pd.read_parquet(file)
    texts = posts["text"].tolist()
    model = BERTopic(embedding_model=StaticModel.from_pretrained(static_model)).fit(texts)
    fitted, scores = time.perf_counter(), []
    for n_topics in (None, posts["label"].nunique() + 1):
        topics = model.reduce_topics(texts, n_topics).topics_ if n_topics else model.topics_
        placed = (
            model.reduce_outliers(texts, topics, strategy="embeddings") if -1 in topics else topics
        )
        scores += [nmi(posts, topics), nmi(posts, placed)]
    return {"nmi": max(scores), "scoring": time.perf_counter() - fitted}


def nmi(posts, topics):
    """On the posts that have one label."""
    from sklearn.metrics import normalized_mutual_info_score

    posts = posts.assign(found=list(topics)).dropna(subset="label")
    posts = posts[posts["n_labels"] == 1] if "n_labels" in posts else posts
    return normalized_mutual_info_score(posts["label"], posts["found"])


def check_result(out):
    """What an analyst would hold against the result, judged apart from the library's own rules."""
    from difflib import SequenceMatcher

    import pandas as pd

    from commtopic import CommunityTopic
    from commtopic.text.corpus import Corpus

    posts = pd.read_parquet(f"{out}/posts.parquet")
    model = CommunityTopic.load(f"{out}/model")
    clean = Corpus(posts).cleaned["clean"].str.to_lowercase().to_numpy()
    quotes = [clean[rows] for _, rows in model.get_representative_tweets().groupby("Topic")["Row"]]
    pairs = (pair for texts in quotes for pair in combinations(texts, 2))
    reduced = model.reduce_topics(nr_topics=posts["label"].nunique()).topics_
    checks = {
        "topics": int(posts["topic"].max()) + 1,
        "no_topic": float((posts["topic"] < 0).mean()),
        "topics_of_one_tweet": sum(len(texts) < 2 for texts in quotes),
        "alike_quotes": sum(SequenceMatcher(None, *pair).ratio() > 0.9 for pair in pairs),
        "nmi": nmi(posts, reduced),
    }
    return {"checks": checks}


def write_sample(file, n, to):
    import pandas as pd

    posts = pd.read_parquet(file)
    posts.sample(min(n, len(posts)), random_state=0).to_parquet(to)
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


def commtopic_from_file(file, *options):
    with tempfile.TemporaryDirectory() as out:
        run = in_new_process(run_command, arguments=["fit", file, "--out", out, *options])
        return run | in_new_process(check_result, out=out)["checks"]


def from_file(file):
    return {"ours": commtopic_from_file(file), "theirs": in_new_process(run_bertopic, file=file)}


def against_static_model(file):
    """The model is distilled beforehand, and neither that nor the scoring is timed."""
    with tempfile.TemporaryDirectory() as folder:
        in_new_process(distil, to=folder)
        ours = commtopic_from_file(file)
        theirs = in_new_process(run_static_bertopic, file=file, static_model=folder)
    theirs["seconds"] -= theirs.pop("scoring")
    return {"ours": ours, "theirs": theirs}


def from_sample(file, n=_FEW_POSTS):
    # A child's peak memory starts from its parent's, so this process loads no data itself.
    with tempfile.TemporaryDirectory() as folder:
        sample = f"{folder}/{Path(file).name}"
        in_new_process(write_sample, file=file, n=n, to=sample)
        return from_file(sample)


def from_embeddings(file):
    with tempfile.TemporaryDirectory() as folder:
        usual_cache = {"COMMTOPIC_CACHE": os.environ.get("COMMTOPIC_CACHE", "")}
        given = f"{folder}/embeddings.npy"
        in_new_process(write_embeddings, environment=usual_cache, file=file, to=given)
        jobs = {"ours": run_commtopic_given, "theirs": run_bertopic}
        return {who: in_new_process(job, file=file, embeddings=given) for who, job in jobs.items()}


CASES = {WHOLE: from_file, FEW: from_sample, GIVEN: from_embeddings, STATIC: against_static_model}


def ratio(run):
    return run["theirs"]["seconds"] / run["ours"]["seconds"]


def tables(results):
    def both(run, figure, form):
        return " / ".join(format(run[who][figure], form) for who in ("ours", "theirs"))

    def speed(run):
        times = f"{ratio(run):.1f}"
        if run.get("least") != run.get("most"):
            times += f" ({run['least']:.1f} to {run['most']:.1f})"
        return {"Seconds": both(run, "seconds", ",.1f"), "Times as fast": times}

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
            if case in (FEW, GIVEN)
        ],
        STATIC: [
            {"Corpus": corpus} | speed(run) | {"NMI": both(run, "nmi", ".3f")}
            for (case, corpus), run in results.items()
            if case == STATIC
        ],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a folder of labelled Parquet corpora")
    parser.add_argument("corpora", nargs="*", default=CORPORA)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=[WHOLE])
    parser.add_argument("--no-warm-up", action="store_true", help="if a run has just made one")
    parser.add_argument("--repeats", type=int, default=1, help="keep the pair of median ratio")
    add_storing_options(parser, "fit")
    options = parser.parse_args()
    results = Results(options.results)
    files = {corpus: str(find_corpus(options.folder, corpus)) for corpus in options.corpora}
    wanted = [(case, corpus) for case in options.cases for corpus in options.corpora]
    wanted = [key for key in wanted if options.redo or key not in results]
    if wanted and not options.no_warm_up:
        from_sample(files[options.corpora[0]], _WARM_UP_POSTS)
    for case, corpus in wanted:
        runs = sorted((CASES[case](files[corpus]) for _ in range(options.repeats)), key=ratio)
        span = {"least": ratio(runs[0]), "most": ratio(runs[-1])}
        results[case, corpus] = runs[(len(runs) - 1) // 2] | span
    publish(tables(results), options.update_docs, page="speed.md")
    print(hardware())


if __name__ == "__main__":
    main()
