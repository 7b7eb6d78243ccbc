"""From file to topics: the `commtopic fit` command beside stock BERTopic on the raw texts.

    python benchmarks/fit.py FOLDER [CORPUS...]

Each run is a new process with an empty embedding cache. Models are downloaded and numba's
compiled code is cached beforehand, for both tools.
"""

import argparse
import tempfile
from contextlib import redirect_stdout
from itertools import combinations
from pathlib import Path

from harness import FOUR_CORPORA, hardware, in_new_process, markdown

_WARM_UP_POSTS = 5000  # Above 4,096, so that UMAP compiles its approximate search too.


def run_commtopic(file, out):
    from commtopic.cli import app

    with redirect_stdout(None):  # Its table quotes real posts.
        app(["fit", file, "--out", out, "--quiet"], standalone_mode=False)
    return {}


def run_bertopic(file):
    import pandas as pd
    from bertopic import BERTopic

    topics, _ = BERTopic().fit_transform(pd.read_parquet(file)["text"].tolist())
    return {"topics": max(topics) + 1, "in no topic": topics.count(-1) / len(topics)}


def check_result(out):
    """What an analyst would hold against the result, judged apart from the library's own rules."""
    from difflib import SequenceMatcher

    import pandas as pd
    from sklearn.metrics import normalized_mutual_info_score

    from commtopic import CommunityTopic
    from commtopic.posts.corpus import Corpus

    posts = pd.read_parquet(out / "posts.parquet")
    model = CommunityTopic.load(out / "model")
    clean = Corpus(posts).cleaned["clean"].str.to_lowercase().to_numpy()
    quotes = [clean[rows] for _, rows in model.get_representative_tweets().groupby("Topic")["Row"]]
    pairs = (pair for texts in quotes for pair in combinations(texts, 2))
    labelled = posts["n_labels"] == 1
    at_ten = pd.Series(model.reduce_topics(nr_topics=10).topics_)
    return {
        "topics": int(posts["topic"].max()) + 1,
        "in no topic": float((posts["topic"] < 0).mean()),
        "topics of one tweet": sum(len(texts) < 2 for texts in quotes),
        "alike representatives": sum(SequenceMatcher(None, *p).ratio() > 0.9 for p in pairs),
        "NMI at 10": normalized_mutual_info_score(posts["label"][labelled], at_ten[labelled]),
    }


def measure(file, with_bertopic):
    with tempfile.TemporaryDirectory() as out:
        ours = in_new_process(run_commtopic, file=str(file), out=out)
        ours |= in_new_process(_check, out=out)["checks"]
    rows = [{"corpus": file.stem, "tool": "commtopic"} | ours]
    if with_bertopic:
        theirs = in_new_process(run_bertopic, file=str(file))
        rows[0]["times as fast"] = theirs["seconds"] / ours["seconds"]
        rows.append({"corpus": file.stem, "tool": "BERTopic"} | theirs)
    return rows


def _check(out):
    return {"checks": check_result(Path(out))}


def _write_sample(file, n, to):
    import pandas as pd

    pd.read_parquet(file).sample(n, random_state=0).to_parquet(to)
    return {}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a folder of labelled Parquet corpora")
    parser.add_argument("corpora", nargs="*", default=FOUR_CORPORA)
    parser.add_argument("--sample", type=int, help="use only this many posts of each")
    parser.add_argument("--alone", action="store_true", help="leave BERTopic out")
    options = parser.parse_args()

    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        # A child's peak memory starts from its parent's, so this process loads no data itself.
        def sample(name, n):
            file, to = options.folder / f"{name}.parquet", Path(scratch, f"{name}-{n}.parquet")
            in_new_process(_write_sample, file=str(file), n=n, to=str(to))
            return to

        measure(sample(options.corpora[0], _WARM_UP_POSTS), not options.alone)
        for name in options.corpora:
            whole = options.folder / f"{name}.parquet"
            rows += measure(
                sample(name, options.sample) if options.sample else whole, not options.alone
            )
            print(markdown(rows), hardware(), sep="\n\n", end="\n\n", flush=True)


if __name__ == "__main__":
    main()
