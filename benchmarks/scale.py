"""Time and peak memory by the size of a collection, on synthetic tweets.

    python benchmarks/scale.py [--sizes N...] [--jobs JOB...]

Each run is a new process with an empty embedding cache. Ten million posts need 10 GB of memory to
be made up, and as much free disk.
"""

import argparse
import tempfile
from pathlib import Path

from harness import hardware, in_new_process, run_command, stage_table
from stored import Results, add_storing_options, publish
from synthetic import RARE, StandIn, write_tweets

FITS = {"CommunityTopic": [], "PooledLDA": ["--model", "lda"]}
JOBS = [*FITS, "compare"]
# Every job runs up to this size, and only the first beyond it.
_MOST_FOR_EVERY_JOB = 1_000_000


def check_result(out):
    import polars as pl
    from sklearn.metrics import normalized_mutual_info_score

    from commtopic import CommunityTopic
    from commtopic.persistence.storage import saved_kind

    posts = pl.read_parquet(Path(out, "posts.parquet"), columns=["label", "topic"])
    is_rare = pl.col("label") == RARE
    found = posts.select(is_rare.mean().over("topic").filter(is_rare) > 0.5).to_series().mean()
    figures = {"topics": posts["topic"].max() + 1, "rare": found}
    if saved_kind(Path(out, "model")) == "CommunityTopic":
        model = CommunityTopic.load(Path(out, "model"))
        at_eleven = model.reduce_topics(nr_topics=11).topics_
        figures["texts"] = len(model.fitted_.clustering.of_text)
        figures["nmi"] = normalized_mutual_info_score(posts["label"].rank("dense"), at_eleven)
    return {"checks": figures}


def run_compare(file):
    """The LDA with the largest pools, and the two default models. The encoder is a stand-in."""
    from commtopic import CommunityTopic, PooledLDA, compare

    models = [PooledLDA(pooling="network"), PooledLDA(), CommunityTopic(embedding_model=StandIn())]
    compare(file, "label", models=models)
    return {}


def measure(job, file):
    if job not in FITS:
        return in_new_process(run_compare, file=file)
    with tempfile.TemporaryDirectory() as out:
        run = in_new_process(run_command, arguments=["fit", file, "--out", out, *FITS[job]])
        return run | in_new_process(check_result, out=out)["checks"]


def tables(results):
    sizes = [
        {
            "Job": job,
            "Posts": f"{n:,}",
            "Distinct texts": f"{run['texts']:,}" if "texts" in run else None,
            "Seconds": f"{run['seconds']:,.0f}",
            "Peak GB": f"{run['megabytes'] / 1000:.1f}",
            "Topics": run.get("topics"),
            "NMI at 11": run.get("nmi"),
            "Rare topic": f"{run['rare']:.0%}" if "rare" in run else None,
        }
        for (job, n), run in sorted(results.items())
    ]
    ours = {f"{n:,}": run for (job, n), run in sorted(results.items()) if job == "CommunityTopic"}
    return {"sizes": sizes, "stages": stage_table(ours)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", type=int, default=[1_000_000, 10_000_000])
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=JOBS)
    add_storing_options(parser, "scale")
    options = parser.parse_args()
    results = Results(options.results)
    for n in options.sizes:
        jobs = [j for j in options.jobs if n <= _MOST_FOR_EVERY_JOB or j == "CommunityTopic"]
        if jobs := [job for job in jobs if options.redo or (job, n) not in results]:
            with tempfile.TemporaryDirectory() as folder:
                in_new_process(write_tweets, n=n, file=(file := f"{folder}/tweets.parquet"))
                for job in jobs:
                    results[job, n] = measure(job, file)
    publish(tables(results), options.update_docs, page="large.md")
    print(hardware())


if __name__ == "__main__":
    main()
