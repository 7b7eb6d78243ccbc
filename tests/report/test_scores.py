def test_the_comparison_has_the_tables_figures_and_every_text_flows_once(reported, comparison):
    data, table = reported(comparison), comparison.table()
    purity, *others = data["metrics"]
    assert [m["title"] for m in others] == ["NMI", "Classification", "Retrieval", "Seconds"]
    assert purity["values"] == table["purity"].tolist()
    assert purity["spreads"] == table["purity_sd"].tolist()
    assert purity["baseline"]["value"] == table["majority_share"][0]
    sides, flows = data["rivalry"]["sides"], data["rivalry"]["flows"]
    assert sum(flow["texts"] for flow in flows) == len(comparison.trial.distinct)
    shared = {
        tuple(side["topics"][end]["title"] for side, end in zip(sides, f["ends"], strict=True)): f
        for f in flows
    }
    for match in comparison.topic_matches().query("model != 'LDA'").itertuples():
        flow = shared[match.words, match.other_words or "no topic"]
        assert flow["texts"] == round(match.texts * match.shared)
