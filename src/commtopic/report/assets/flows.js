// One model's topics against another's, with the texts that flow between them.

function flowsSection({ sides, flows, masked }) {
  const names = sides.map((side) => side.model);
  const familyOf = (name) => data.models.find((model) => model.name === name).family;
  const pairing = html("div.pairing", { "aria-live": "polite" });
  function choose(side, topic) {
    const topicFlows = flows.filter((flow) => flow.ends[side] === sides[side].topics.indexOf(topic));
    const flowRow = ({ ends, texts, posts }) => html("li.topic",
      html("div", html("b", isolated(sides[1 - side].topics[ends[1 - side]].title)),
        note(`${count(texts, "distinct text")}, ${percent(texts / topic.texts)} of the topic`)),
      html("div", posts.map(quote)));
    fill(pairing,
      html("h3", isolated(topic.title)),
      note(between([`${count(topic.texts, "distinct text")} in ${names[side]}`, topic.verdict], " · "),
        `. ${names[1 - side]} puts them in:`),
      shortList("ol.rows", topicFlows, flowRow, 3));
    [chosen.side, chosen.topic] = [side, topic];
    light();
  }
  const chosen = {};
  const light = () => diagram.querySelectorAll(".flow").forEach((ribbon, i) => ribbon.classList
    .toggle("lit", sides[chosen.side].topics[flows[i].ends[chosen.side]] === chosen.topic));
  const diagram = chart("Texts flowing between the two models' topics",
    (width) => drawFlows(width, sides, flows, chosen, choose));
  choose(0, sides[0].topics[0]);
  return [
    section("Topic against topic",
      note("A band is the distinct texts that two topics share, on the first seed. Choose a topic ",
        "to read them; their times are in UTC.", masked && " The posts are shown as the models saw them, masked."),
      html("div.heading.ends", names.map((name) => html("div", html("b", name), note(familyOf(name))))),
      diagram, pairing),
    section("Which topics both find",
      note("A topic counts as found by one model alone only if that model finds it on every seed. ",
        "Where one model has a topic whole and the other has it in parts, both find it."),
      html("div.halves", sides.map(verdictTable)))];
}

function drawFlows(width, sides, flows, chosen, choose) {
  const [gap, thickness, narrow] = [14, 10, width < 640];
  const room = narrow ? 0.3 * width : Math.min(280, 0.27 * width);
  const total = sum(sides[0].topics.map((topic) => topic.texts));
  const most = Math.max(...sides.map((side) => side.topics.length));
  const scale = 380 / total;
  const edges = [room + thickness, width - room - thickness];
  const tops = sides.map(({ topics }) => {
    let y = 8 + ((most - topics.length) * gap) / 2;
    return topics.map(({ texts }) => (y += texts * scale + gap) - texts * scale - gap);
  });
  // Bands leave a topic in the order of their other ends, so that they do not cross there.
  const start = (flow, side) => tops[side][flow.ends[side]] + scale * sum(flows
    .filter(({ ends }) => ends[side] === flow.ends[side] && ends[1 - side] < flow.ends[1 - side])
    .map(({ texts }) => texts));
  const ribbon = (flow) => {
    const [[left, right], h, middle] = [[0, 1].map((side) => start(flow, side)), flow.texts * scale, width / 2];
    const ends = flow.ends.map((end, side) => sides[side].topics[end]);
    return svg(ends[chosen.side] === chosen.topic ? "path.flow.lit" : "path.flow", {
      d: `M${edges[0]} ${left}C${middle} ${left} ${middle} ${right} ${edges[1]} ${right}v${h}` +
        `C${middle} ${right + h} ${middle} ${left + h} ${edges[0]} ${left + h}z`,
      fill: ends[0].colour,
      ...inspectable(() => [html("b", between(ends.map((end) => isolated(end.title)), " → ")),
        note(count(flow.texts, "distinct text")), quote({ ...flow.posts[0], link: null })]) });
  };
  const node = (side) => (topic, i) => {
    const [y, height] = [tops[side][i], Math.max(topic.texts * scale, 1)];
    const onclick = (event) => (event.preventDefault(), choose(side, topic));
    return svg("a", { href: "#", onclick, "aria-label": `${sides[side].model}: ${topic.title}` },
      svg("rect", { x: edges[side] - (side ? 0 : thickness), y, width: thickness, height, rx: 2, fill: topic.colour }),
      svg(side ? "text.name" : "text.name.end", { x: side ? width - room + 6 : room - 6, y: y + height / 2 },
        clipped(topic.title, Math.floor(room / 7))));
  };
  return [380 + most * gap + 4, flows.map(ribbon), sides.map(({ topics }, side) => topics.map(node(side)))];
}

const shortVerdict = (verdict) =>
  verdict.replace(/^only .* finds/, "only this model finds").replace(/, .* within/, ", the other within");

function verdictTable({ model, topics }) {
  const row = ({ title, colour, texts, verdict }) => html("tr",
    html("th", { scope: "row" }, dot(colour), isolated(title)),
    html("td", number(texts)), html("td.wide", shortVerdict(verdict)));
  const judged = topics.filter((topic) => topic.verdict);
  return table(`Topics of ${model}`, [model, "Texts", html("span.wide", "Verdict")], html("tbody", judged.map(row)));
}
