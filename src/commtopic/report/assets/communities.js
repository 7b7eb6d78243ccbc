// The retweet communities: as a graph, and against the topics.

const nameOf = (community) => handle(community.accounts[0]);
const mainColour = ({ topics }) => (topics.length ? colourOf(data.topics[topics[0]]) : GREY);

function communitiesView() {
  const { communities, n_communities } = data.network;
  const shown = communities.length < n_communities
    ? `The ${communities.length} of ${number(n_communities)} communities that post most. ` : "";
  return [
    section("Retweet communities",
      note(shown, "Each is named after its most central account, sized by its accounts and ",
        "coloured by its main topic. Lines are retweets between them."),
      chart("The graph of the communities", drawGraph)),
    section("Topics × communities",
      note("The share of each topic's posts that each community made."), crossTable()),
    section("Who is in them", memberTable(communities))];
}

function drawGraph(width) {
  const { communities, links } = data.network;
  const circles = communities.map(({ circle: [x, y, r] }) => (width < 600 ? [y, x, r] : [x, y, r]));
  const tallest = Math.min(520, 130 * Math.sqrt(circles.length));
  const { place, height } = fitCircles(circles, width, tallest, 30);
  const nodes = circles.map(place);
  const strongest = Math.max(...links.map((link) => link[2]));
  const link = ([a, b, retweets]) => {
    const strength = Math.sqrt(retweets / strongest);
    return svg("path.link", {
      d: `M${nodes[a].slice(0, 2)}L${nodes[b].slice(0, 2)}`,
      "stroke-width": 0.5 + 9 * strength, opacity: 0.08 + 0.45 * strength,
      ...inspectable(() => [count(retweets, "retweet"), " between ",
        handles([a, b].map((i) => communities[i].accounts[0]))]) });
  };
  const node = (community, i) => {
    const [cx, cy, r] = nodes[i];
    return svg("circle.node", { cx, cy, r: Math.max(r, 4), fill: mainColour(community),
      tabindex: 0, "aria-label": nameOf(community),
      ...inspectable(() => [html("b", handles(community.accounts)),
        note(`${count(community.size, "account")} · ${count(community.posts, "post")}`),
        mainTopics(community)]) });
  };
  const labels = nodes.map(([x, y, r], i) =>
    ({ x, y: y + Math.max(r, 4) + 10, lines: [clipped(nameOf(communities[i]), 20)] }));
  return [height, links.map(link), communities.map(node), placeLabels(labels, width)];
}

const mainTopics = ({ topics }) =>
  topics.slice(0, 2).map((n) => html("div", topicLink(data.topics[n])));

function crossTable() {
  const { communities } = data.network;
  const cell = (topic) => (community) => {
    const posts = community.counts[topic.number];
    const share = posts / topic.posts || 0;
    const style = `background:rgb(59 111 212 / ${Math.min(1, 1.1 * share ** 0.7)});` +
      (share > 0.55 ? "color:#fff" : "");
    const describe = () => [`${count(posts, "post")} from the community of `, handles(community.accounts)];
    return html("td.cell", { style, ...inspectable(describe) }, share >= 0.05 && `${Math.round(100 * share)}%`);
  };
  const row = (topic) =>
    html("tr", html("th", { scope: "row" }, topicLink(topic)), communities.map(cell(topic)));
  const [body, more] = shortList("tbody", largestFirst, row, 25, 100);
  const upright = (community) => html("span.upright", isolated(clipped(nameOf(community), 20)));
  const headings = ["Topic", ...communities.map(upright)];
  return [html("div.crossed", table("Topics by community", headings, body)), more];
}

function memberTable(communities) {
  const row = (community) => html("tr",
    html("th.wide", { scope: "row" }, handles(community.accounts)),
    html("td", number(community.size)), html("td", number(community.posts)),
    html("td.wide", mainTopics(community)));
  return table("Communities", ["Central accounts", "Accounts", "Posts", html("span.wide", "Main topics")],
    html("tbody", communities.map(row)));
}
