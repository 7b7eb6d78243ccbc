import pytest


@pytest.mark.slow
def test_the_comparison_has_the_tables_figures_and_every_text_flows_once(reported, comparison):
    data, table = reported(comparison), comparison.table()
    purity, *others = data["metrics"]
    assert [m["title"] for m in others] == ["NMI", "Classification", "Retrieval", "Seconds"]
    assert purity["values"] == table["purity"].tolist()
    assert purity["spreads"] == table["purity_sd"].tolist()
    assert purity["baseline"]["value"] == table["majority_share"][0]
    sides, flows = data["rivalry"]["sides"], data["rivalry"]["flows"]
    assert sum(flow["texts"] for flow in flows) == len(comparison.trial.distinct)
    # Two topics can have the same words, so each is known by its words and its size.
    bert, lda = ([(topic["title"], topic["texts"]) for topic in side["topics"]] for side in sides)
    shared = {(bert[flow["ends"][0]], lda[flow["ends"][1]]): flow["texts"] for flow in flows}
    matches = comparison.topic_matches()
    lda_topics = {m.topic: (m.words, m.texts) for m in matches.query("model == 'LDA'").itertuples()}
    for match in matches.query("model != 'LDA'").itertuples():
        texts = shared[(match.words, match.texts), lda_topics[match.other_topic]]
        assert texts == round(match.texts * match.shared)
