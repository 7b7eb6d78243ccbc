"""How often `compare_groups` finds a difference that is not there, and what it finds that is.

    python benchmarks/groups.py congress.parquet [--column camp] [--runs 200]

The column is left out of the fit. It is then shuffled among the accounts, each of which keeps all
its posts. The last table draws the accounts again with replacement, and counts the intervals
that miss the whole collection's shares.
"""

import argparse
import time

import numpy as np
import polars as pl
from harness import hardware, markdown
from scipy.stats import fisher_exact

from commtopic import CommunityTopic
from commtopic.topics.shares import Tally, intraclass_correlation, share_of


def differs_by_post(table, totals):
    """Whether Fisher's test on posts, with Bonferroni's correction, finds any difference."""
    counts = table.pivot(index="Topic", columns="Group", values="Count")
    sizes = totals[counts.columns].to_numpy()
    least = min(fisher_exact([row, sizes - row]).pvalue for row in counts.to_numpy())
    return least < 0.05 / len(counts)


def shuffled(model, posts, column, runs):
    accounts = posts.select("author", column).drop_nulls().unique("author").sort("author")
    found = []
    for seed in range(runs):
        dealt = accounts.with_columns(pl.col(column).shuffle(seed))
        groups = posts.select("author").join(dealt, "author", "left", maintain_order="left")[column]
        table = model.compare_groups(groups)
        in_share, in_words = table["Differs"].any(), (table["Words"] != "").any()
        by_post = differs_by_post(table, groups.to_pandas().value_counts())
        found.append([in_share, in_words, in_share or in_words, by_post])
    names = ["a share", "words", "either", "a share, if posts were the unit"]
    return [
        {"A difference in": name, f"Runs of {runs}": count}
        for name, count in zip(names, np.sum(found, axis=0), strict=True)
    ]


def coverage(model, posts, column, runs):
    topics, rng = np.array(model.topics_), np.random.default_rng(0)
    accounts, n_topics = posts["author"].rank("dense").to_numpy().astype(int), topics.max() + 1
    groups = [
        Tally.of(accounts, topics, posts[column].eq_missing(name).to_numpy(), n_topics)
        for name in posts[column].drop_nulls().unique().sort()
    ]

    def misses():
        members = [np.flatnonzero(group.posts) for group in groups]
        drawn = [rng.choice(rows, len(rows)) for rows in members]
        samples = [Tally(g.counts[r], g.posts[r]) for g, r in zip(groups, drawn, strict=True)]
        correlation = intraclass_correlation(samples)
        for group, sample in zip(groups, samples, strict=True):
            share = share_of(sample, correlation, n_topics * len(groups))
            yield from (share.low > group.shares) | (share.high < group.shares)

    missed = np.array([list(misses()) for _ in range(runs)])
    busiest = np.concatenate(
        [g.counts.max(axis=0).toarray() / g.counts.sum(axis=0) for g in groups]
    )
    kinds = {"all": busiest >= 0, "no account has a quarter": busiest < 0.25}
    kinds["one account has a quarter"] = busiest >= 0.25
    return [
        {
            "Shares in which": name,
            "Shares": chosen.sum(),
            "Intervals that miss": f"{missed[:, chosen].mean():.2%}",
            "Runs with a miss": f"{missed[:, chosen].any(axis=1).mean():.0%}",
        }
        for name, chosen in kinds.items()
    ]


def agreement(model, posts, column):
    """How far as many merged communities as there are groups agree with the column."""
    n = posts[column].drop_nulls().n_unique()
    both = posts.select(column, camp_found=pl.Series(model.get_groups(f"community:{n}")))
    placed = both.drop_nulls().group_by(column, "camp_found").len()
    agreeing = placed.group_by("camp_found").agg(pl.col("len").max())["len"].sum()
    return (
        f"community:{n} places {both['camp_found'].count() / len(posts):.0%} of the posts, and "
        f"{agreeing / placed['len'].sum():.1%} of those agree with {column}."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    parser.add_argument("--column", default="camp", help="it must have two groups")
    parser.add_argument("--runs", type=int, default=200)
    options = parser.parse_args()
    posts, column = pl.read_parquet(options.file), options.column
    model = CommunityTopic().fit(posts.drop(column, "label", strict=False))
    start = time.perf_counter()
    table = model.compare_groups(posts[column])
    print(f"compare_groups took {time.perf_counter() - start:.1f} s on {hardware()}.")
    n_differing = table.groupby("Topic")["Differs"].any()
    print(f"The groups differ in {n_differing.sum()} of {len(n_differing)} topics.")
    print(agreement(model, posts, column))
    shown = ["Label", "Group", "Share", "Difference_low", "Difference_high", "Words"]
    tables = (
        table[shown].head(12).to_dict("records"),
        shuffled(model, posts, column, options.runs),
        coverage(model, posts, column, options.runs),
    )
    print(*map(markdown, tables), sep="\n\n")


if __name__ == "__main__":
    main()
