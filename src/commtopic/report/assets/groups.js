// Groups compared: each one's share of a topic, with its interval, and its own words there.

const GROUP_COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#8560d0", GREY];
const groupColour = (i) => GROUP_COLOURS[i % GROUP_COLOURS.length];
const sharesOf = (topic) => data.groups.groups.map((group) => group.shares[topic.number]);
const highestShare = (topics) => Math.max(...topics.flatMap(sharesOf).map(({ high }) => high));
const exactPercent = (share) => `${(100 * share).toFixed(1)}%`;
const signedPoints = (share) => `${share < 0 ? "−" : "+"}${Math.abs(100 * share).toFixed(1)}`;

function groupsView() {
  const { by, groups, left_out } = data.groups;
  const clearest = (shares) =>
    Math.max(0, ...shares.flatMap((share) => [share.difference_low, -share.difference_high]));
  const orders = [
    ["the clearest difference", (topic) => clearest(sharesOf(topic))],
    ["size", (topic) => topic.posts],
    ...groups.map(({ name, shares }) => [`share of ${name}`, (topic) => shares[topic.number].share])];
  const order = html("select", { onchange: show }, orders.map(([name], value) => html("option", { value }, name)));
  const [list, scale] = [html("div"), highestShare(data.topics)];
  const row = (topic) => html("li.topic.compared",
    html("div", html("h3", html("a", opening(topic), isolated(topic.title))), topWords(topic)),
    groupShares(topic, scale));
  function show() {
    const [, score] = orders[order.value];
    fill(list, shortList("ol.rows", [...largestFirst].sort((a, b) => score(b) - score(a)), row, 20));
  }
  show();
  const differing = data.topics.filter((topic) => sharesOf(topic).some(({ differs }) => differs));
  const sized = ({ name, posts, accounts }, i) =>
    ({ name: `${name}: ${count(posts, "post")} by ${count(accounts, "account")}`, colour: groupColour(i) });
  return html("section.card",
    html("div.heading", html("h2", "Topics by ", isolated(by)), html("label", "Sort by ", order)),
    html("p.prose", `The groups differ in ${differing.length} of the ${count(data.topics.length, "topic")}.`),
    note("A dot is the share of a group's posts that are on the topic, and its line is the 95% ",
      "interval, which takes an account as the unit and allows for the number of comparisons. It ",
      "is filled where the group differs from the others. A post counts by its words alone.",
      left_out > 0 && ` Left out: ${count(left_out, "post")} in no group.`),
    legend(groups.map(sized)), list);
}

/** A row for each group, on an axis from 0 to `scale`. */
function groupShares(topic, scale) {
  const at = (share) => `${(100 * share) / scale}%`;
  const row = (share, i) => html("li", { style: `--group:${groupColour(i)}` },
    html("span.group", isolated(data.groups.groups[i].name)),
    html("span.interval", { "aria-hidden": true },
      html("span", { style: `left:${at(share.low)};width:${at(share.high - share.low)}` }),
      html(share.differs ? "span.point.filled" : "span.point", { style: `left:${at(share.share)}` })),
    html("span.values", html("b", exactPercent(share.share)),
      html("span.note", ` ${exactPercent(share.low)} to ${exactPercent(share.high)}`)),
    (share.differs || share.words.length > 0) && note(between([
      share.differs && `${signedPoints(share.difference)} points against the others ` +
        `(${signedPoints(share.difference_low)} to ${signedPoints(share.difference_high)})`,
      share.words.length > 0 && ["Its own words: ", between(share.words.map(isolated), ", ")]], " · ")));
  return html("ul.shares", sharesOf(topic).map(row));
}
