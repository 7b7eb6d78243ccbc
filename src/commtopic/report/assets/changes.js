// The collection over time, and what is new, rising and fading.

function changesView() {
  const { collection, changes } = data;
  const series = data.themes.map(({ title, colour, topics }) => ({
    name: title, colour,
    values: collection.starts.map((_, i) => sum(topics.map((n) => data.topics[n].counts[i]))),
  }));
  const title = `Posts in each ${collection.unit}, by ${hasThemes ? "theme" : "topic"}`;
  return [
    section(title, note(`${data.time_zone} time.`),
      timeChart(title, collection, series, { height: 280 }), legend(series.slice(0, 20))),
    section("New, rising and fading", note(changes.summary),
      shortList("ol.steps", changes.steps, stepRow, 6, 12))];
}

function stepRow({ period, against, changes }) {
  return html("li",
    html("div", html("h3", period), note(`against ${against.replace("Week", "the week")}`)),
    html("div", shortList("ul.rows", changes, changeRow, 5)));
}

function changeRow({ topic, trend, before, now, texts_before, texts_now, row }) {
  return html("li.change",
    html(`span.trend.${trend}`, trend),
    html("div", topicLink(data.topics[topic]),
      note(`${number(texts_before)} → ${count(texts_now, "distinct text")} · `,
        `${percent(before)} → ${percent(now)} of all`)),
    present(row) && quote(data.posts[row]));
}
