// The lists of topics: by size, and by theme.

const hasThemes = data.themes.length > 1 && data.themes.length < data.topics.length;
const largestFirst = [...data.topics].sort((a, b) => b.posts - a.posts);
const colourOf = (topic) => data.themes[topic.theme].colour;
const shareOfAll = (posts) => percent(posts / data.collection.posts);

function topicLink(topic, text = topic.title) {
  return html("a.topic-link", opening(topic), dot(colourOf(topic)), isolated(text));
}

/** Attributes for a link that opens a topic over the current view. */
function opening(topic) {
  const onclick = (event) => (event.preventDefault(), openTopic(topic));
  return { href: `#topic-${topic.number}`, onclick };
}

const topWords = ({ words }) => note(between(words.slice(0, 6).map(isolated), ", "));
const summaryOf = ({ summary }) => summary && html("p.summary", { dir: "auto" }, summary);

function topicRow(topic) {
  return html("li.topic",
    html("div",
      html("h3", html("a", opening(topic), isolated(topic.title))),
      summaryOf(topic),
      topWords(topic),
      html("div.size",
        html("div", bar(topic.posts / largestFirst[0].posts, colourOf(topic)),
          note(html("b", count(topic.posts, "post")), ` · topic ${topic.number}`)),
        topic.counts.length > 1 && sparkline(topic.counts, colourOf(topic)))),
    topic.quotes.slice(0, 1).map((row) => quote(data.posts[row])));
}

function themeCard(theme) {
  const topics = theme.topics.map((n) => data.topics[n]);
  return html("section.card.theme", { tabindex: -1, style: `--colour:${theme.colour}` },
    html("div.heading", html("h2", isolated(theme.title)),
      note(`${shareOfAll(theme.posts)} of the posts · ${count(topics.length, "topic")}`)),
    shortList("ol.rows", topics, topicRow, 3));
}

const topicsView = () => section("Topics by size", shortList("ol.rows", largestFirst, topicRow, 30));

function themesView() {
  const cards = data.themes.map(themeCard);
  const top = Math.max(...data.themes.map((theme) => theme.posts));
  const goTo = (card) => (card.focus({ preventScroll: true }), card.scrollIntoView());
  const entry = (theme, i) => html("li", html("button", { type: "button", onclick: () => goTo(cards[i]) },
    isolated(theme.title), html("span.note", shareOfAll(theme.posts)), bar(theme.posts / top, theme.colour)));
  return html("div.overview",
    html("nav.card.themes", { "aria-label": "Themes" },
      html("h2", "Themes"), html("ol", data.themes.map(entry))),
    html("div", cards));
}
