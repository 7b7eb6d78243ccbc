// One topic in detail, in a panel over the page.

const panel = html("dialog", {
  "aria-labelledby": "topic-title",
  onclick: (event) => event.target === panel && closeTopic(),
  oncancel: (event) => (event.preventDefault(), closeTopic()),
});

function showTopic(topic) {
  const close = html("button.close", { type: "button", onclick: closeTopic }, "Close");
  const theme = hasThemes && data.themes[topic.theme].topics.length > 1 &&
    [" · in the theme ", isolated(data.themes[topic.theme].title)];
  fill(panel, html("article", { style: `--colour:${colourOf(topic)}` },
    html("div.heading.top", html("p.kind", `Topic ${topic.number}`, theme), close),
    html("h2", { id: "topic-title", dir: "auto" }, topic.title),
    summaryOf(topic),
    note(`${count(topic.posts, "post")} (${shareOfAll(topic.posts)} of all) · `,
      `${count(topic.texts, "distinct text")} · ${percent(topic.retweets / topic.posts || 0)} retweets`),
    html("ul.chips", topic.words.map((word) => html("li", isolated(word)))),
    html("h3", "Representative posts"),
    shortList("ol.ranked", topic.quotes, (row) => html("li", quoteInThread(data.posts[row])), 3),
    data.groups && [html("h3", "By ", isolated(data.groups.by)), groupShares(topic, highestShare([topic]))],
    topic.course && courseOf(topic),
    carriersOf(topic),
    nearestTo(topic)));
  if (!panel.open) panel.showModal();
  close.focus();
  panel.scrollTop = 0;
}

const notDrawn = (posts) =>
  posts > 0 && ` Not drawn: ${count(posts, "post")} with no date, or far from these.`;

function courseOf(topic) {
  const { course } = topic;
  const series = [
    { name: "Originals", colour: colourOf(topic), values: course.originals },
    { name: "Retweets", colour: `${colourOf(topic)}55`, values: course.retweets }];
  const spike = ({ period, posts, texts, row, copies }) => html("li",
    html("p", html("b", periodName(course.starts[period], course.unit)),
      `: ${count(posts, "post")} with ${count(texts, "distinct text")}. `,
      copies > 1 ? `${number(copies)} were this one:` : "None was repeated. One of them:"),
    quote(data.posts[row]));
  return [
    html("div.heading", html("h3", "Over time"), legend(series)),
    note(`Posts in each ${course.unit}, ${data.time_zone} time.`, notDrawn(course.left_out)),
    timeChart("Originals and retweets over time", course, series,
      { marked: course.spikes.map(({ period }) => period) }),
    html("ol.ranked.spikes", course.spikes.map(spike))];
}

function carriersOf(topic) {
  const carriers = data.network?.carriers[topic.number];
  if (!carriers) return null;
  const withCount = ({ account, posts }) => [handles([account]), ` (${number(posts)})`];
  const roles = [...new Set(carriers.voices.map(({ role }) => role))].map((role) =>
    [role, between(carriers.voices.filter((voice) => voice.role === role).map(withCount), ", ")]);
  const community = ({ accounts, posts }) => html("li",
    html("span", "The community of ", handles(accounts)),
    bar(posts / topic.posts, colourOf(topic)), html("span.note", percent(posts / topic.posts)));
  return [
    html("h3", "Who carries it"), html("p", carriers.verdict),
    definitions(roles),
    html("ul.bars", carriers.communities.map(community))];
}

function nearestTo(topic) {
  const neighbour = ([n, cosine]) => html("li", topicLink(data.topics[n]),
    bar(cosine, colourOf(data.topics[n])), html("span.note", cosine.toFixed(2)));
  return topic.nearest.length > 0 &&
    [html("h3", "Nearest topics, by cosine"), html("ul.bars", topic.nearest.map(neighbour))];
}
