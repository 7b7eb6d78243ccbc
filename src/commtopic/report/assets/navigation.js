// The address says what is shown, so Back and Forward work: #map, #search=words or #topic-3.
// An open topic's entry in the history also holds the address of what lies under it.

const views = Object.fromEntries([
  data.update && ["update", updateView],
  data.groups && ["groups", groupsView],
  ["topics", topicsView],
  hasThemes && ["themes", themesView],
  data.changes && ["changes", changesView],
  ["map", mapView],
  data.network?.communities.length && ["communities", communitiesView],
  data.merging?.clusters.length > 1 && ["merging", mergingView],
  ["methods", methodsView],
].filter(Boolean));
const [firstView] = Object.keys(views);
const tabs = Object.keys(views).map((name) => html("a", { href: `#${name}` }, name));
const search = html("input", { type: "search", placeholder: "Search topics, accounts and posts",
  dir: "auto", "aria-label": "Search topics, accounts and posts", oninput: followSearch });
const main = html("main.column");
const built = {};
let shownAddress;
let lastView = firstView;

const queryIn = (address) => new URLSearchParams(address).get("search");

/** Go to an address. One that `replaces` the present one adds no step for Back. */
function go(address, replaces, state = null) {
  history[replaces ? "replaceState" : "pushState"](state, "", `#${address}`);
  followAddress();
}

function openTopic(topic) {
  go(`topic-${topic.number}`, panel.open, panel.open ? history.state : { under: shownAddress });
}

function closeTopic() {
  if (history.state?.under) history.back();
  else go(shownAddress, true);
}

function followSearch() {
  const address = search.value.trim() ? new URLSearchParams({ search: search.value }) : lastView;
  go(address, present(queryIn(shownAddress)));
}

function followAddress() {
  const address = location.hash.slice(1);
  const topic = data.topics[address.match(/^topic-(\d+)$/)?.[1]];
  hideTooltip();
  show(topic ? (history.state?.under ?? shownAddress ?? "") : address);
  if (topic) showTopic(topic);
  else panel.close();
}

function show(address) {
  const query = queryIn(address);
  if (!query) address = lastView = Object.hasOwn(views, address) ? address : firstView;
  if (address === shownAddress) return;
  shownAddress = address;
  if (search.value !== query) search.value = query ?? "";
  for (const tab of tabs) tab.ariaCurrent = tab.textContent === address ? "page" : null;
  fill(main, query ? searchView(query.trim()) : (built[address] ??= html("div", views[address]())));
  scrollTo(0, Math.min(scrollY, document.querySelector("header").offsetHeight));
}
