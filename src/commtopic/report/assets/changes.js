// The collection over time, and what is new, rising and fading.

function changesView() {
  const { collection, changes } = data;
  const series = data.themes.map(({ title, colour, topics }) => ({
    name: title, colour,
    values: collection.starts.map((_, i) => sum(topics.map((n) => data.topics[n].counts[i]))),
  }));
  const unplaced = { name: "In no topic", colour: GREY, values: collection.counts_in_no_topic };
  const all = sum(unplaced.values) ? [...series, unplaced] : series;
  const title = `Posts in each ${collection.unit}, by ${hasThemes ? "theme" : "topic"}`;
  return [
    section(title, note(`${data.time_zone} time.`, notDrawn(collection.not_on_axis)),
      legend([...series.slice(0, 20), ...all.slice(series.length)]),
      timeChart(title, collection, all, { height: 280 })),
    section("New, rising and fading", note(changes.finding),
      shortList("ol.steps", changes.steps, stepRow, 6, 12))];
}

const updateView = () => section("New, rising and fading",
  data.update.changes.length ? html("ol.steps", stepRow(data.update))
    : note("Nothing is new, rising or fading in the posts added last."));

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
