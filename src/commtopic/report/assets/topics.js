// The topic report: its heading, its views, and the address that says which is shown.

const views = Object.fromEntries([
  ["topics", overview],
  data.changes && ["changes", changesView],
  ["map", mapView],
  data.network?.communities.length && ["communities", communitiesView],
  data.merging?.clusters.length > 1 && ["merging", mergingView],
].filter(Boolean));
const tabs = Object.keys(views).map((name) => html("a", { href: `#${name}`, onclick: () => showView(name) }, name));
const search = html("input", { type: "search", placeholder: "Search topics and posts", dir: "auto",
  "aria-label": "Search topics and posts", oninput: showSearch });
const main = html("main.column");
const built = {};
let shownView;

function showView(name) {
  [shownView, search.value] = [name, ""];
  show((built[name] ??= html("div", views[name]())), name);
}

function showSearch() {
  const query = search.value.trim();
  if (query) show(searchView(query));
  else showView(shownView);
}

function show(content, name) {
  tooltip.hidden = true;
  for (const tab of tabs) tab.ariaCurrent = tab.textContent === name ? "page" : null;
  fill(main, content);
  scrollTo(0, Math.min(scrollY, document.querySelector("header").offsetHeight));
}

function followAddress() {
  const name = location.hash.slice(1);
  const topic = data.topics[name.match(/^topic-(\d+)$/)?.[1]];
  showView(Object.hasOwn(views, name) ? name : (topic && shownView) || "topics");
  if (topic) openTopic(topic);
  else panel.close();
}

function heading({ posts, texts, retweets, accounts, dates, in_no_topic }) {
  const when = dates ? `${dates} (${data.time_zone})` : "The posts have no dates";
  const left = in_no_topic > 0 && `${shareOfAll(in_no_topic)} of the posts are in no topic`;
  return masthead("Topic report", between([when, left], " · "), [
    [number(posts), "posts"],
    [number(texts), "distinct texts"],
    retweets > 0 && [shareOfAll(retweets), "retweets"],
    accounts > 0 && [number(accounts), accounts === 1 ? "account" : "accounts"],
    [number(data.topics.length), data.topics.length === 1 ? "topic" : "topics"]]);
}

document.body.append(
  heading(data.collection),
  html("div.toolbar", html("div.column", html("nav", { "aria-label": "Views" }, tabs), search)),
  main, html("footer.column", note(`Made by commtopic with ${data.method}.`)), panel);
addEventListener("hashchange", followAddress);
followAddress();
