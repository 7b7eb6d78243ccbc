// The threshold slider. Each stop shows what that threshold alone makes of the clusters.

function mergingView() {
  const { thresholds, fitted_threshold, edited } = data.merging;
  const [summary, outcome] = [html("div", { "aria-live": "polite" }), html("div")];
  const slider = html("input", { type: "range", min: 0, max: thresholds.length - 1,
    value: thresholds.findIndex(({ value }) => value === fitted_threshold),
    "aria-label": "Merge threshold", oninput: show });
  const most = Math.max(...thresholds.map(({ n_topics }) => n_topics));
  const stops = thresholds.map(({ value, n_topics }, i) =>
    html("div", { onclick: () => ((slider.value = i), show()) },
      html("b", n_topics), html("span.stem", { style: `height:${(56 * n_topics) / most}px` }),
      html("span.value", String(value ?? "off").replace(/^0\./, "."))));

  function show() {
    const threshold = thresholds[slider.value];
    slider.setAttribute("aria-valuetext", `${threshold.value ?? "off"}: ${count(threshold.n_topics, "topic")}`);
    stops.forEach((stop, i) => stop.classList.toggle("chosen", thresholds[i] === threshold));
    fill(summary, outcomeOf(threshold));
    fill(outcome, shortList("ol.merges", threshold.merged, mergedCard, 24));
  }
  show();
  return [
    section("Merge threshold",
      note("Clusters merge where the words of every two are more alike than the threshold, so a ",
        "lower one gives fewer and broader topics. Above each threshold is the number of topics ",
        "that it alone gives, before any requested number of topics or merge by hand."),
      edited && html("p.prose", "These figures are for a fresh fit, before the edits that this report shows."),
      html("div.slider", { style: `--stops:${stops.length}` },
        html("div.stops", { "aria-hidden": true }, stops), slider),
      summary),
    outcome];
}

function outcomeOf({ value, n_topics, merged, current }) {
  const { clusters } = data.merging;
  const nMerged = sum(merged.map((topic) => topic.clusters.length));
  const what = merged.length
    ? `${nMerged} of the ${clusters.length} clusters merge into ${count(merged.length, "topic")}.`
    : "No clusters merge.";
  return [
    html("p.outcome", html("b", count(n_topics, "topic")), current ? ", as in this report. " : ". ", what),
    html("p.arguments", html("span.note", "To get them, leave out --topics or nr_topics, and use:"),
      html("code", `--threshold ${value ?? "none"}`),
      html("code", `similarity_threshold_merging=${value ?? "None"}`))];
}

function mergedCard({ topic, title, posts, clusters }) {
  const part = (cluster) => {
    const [words, size, inReport] = data.merging.clusters[cluster];
    return html("li", inReport < 0 ? isolated(words) : topicLink(data.topics[inReport], words),
      html("span.note", number(size)));
  };
  return html("li.card", html("h3", isolated(title)),
    note(`Topic ${topic} at this threshold: ${count(posts, "post")}, from`),
    shortList("ul.parts", clusters, part, 6));
}
