// The map: a dot for each sampled post, in its topic's circle.

function mapView() {
  const { rows, out_of } = data.sample;
  const zoom = html("select", { onchange: () => map.redraw() },
    html("option", { value: "" }, "All themes"),
    data.themes.map(({ title }, value) => html("option", { value }, title)));
  const map = chart("A map of the posts by topic", (width) => drawMap(width, data.themes[zoom.value]));
  const sampled = rows.length < out_of
    ? `A sample of ${number(rows.length)} of the ${number(out_of)} distinct texts that have a topic.`
    : `All ${number(out_of)} distinct texts that have a topic.`;
  return html("section.card",
    html("div.heading", html("h2", "Map of the posts"), hasThemes && html("label", "Zoom to ", zoom)),
    note(sampled, " A circle is a topic, and its area is its number of posts. Like topics lie ",
      "together, but distances are only a guide. Point at a dot or tap it to read it. ",
      "On a keyboard, the arrow keys go through a topic's posts."),
    map);
}

function drawMap(width, theme) {
  const topics = largestFirst.filter((topic) => !theme || theme.topics.includes(topic.number));
  const upright = ([x, y, radius]) => (width < 600 ? [y, x, radius] : [x, y, radius]);
  const fitted = fitCircles(topics.map((topic) => upright(topic.circle)), width, 620, 16);
  const place = (circle) => fitted.place(upright(circle));
  const islands = topics.map((topic) => island(topic, place));
  const named = hasThemes && !theme
    ? data.themes.map(({ title, topics }) => [title, topics.map((n) => data.topics[n])])
    : topics.map((topic) => [topic.title, [topic]]);
  const labels = named.map(([title, members]) => {
    const area = ({ circle }) => circle[2] ** 2;
    const mean = (axis) => sum(members.map((t) => t.circle[axis] * area(t))) / sum(members.map(area));
    const [x, y] = place([mean(0), mean(1)]);
    return { x, y, lines: wrapped(title, 16) };
  });
  return [fitted.height, islands, placeLabels(labels, width)];
}

function island(topic, place) {
  const sampled = data.sample.topics.flatMap((n, i) => (n === topic.number ? [i] : []));
  const [cx, cy, r] = place(topic.circle);
  const points = sampled.map((i) => place(data.sample.points[i]));
  let current = -1;
  function describe(i, pinned) {
    const post = data.posts[data.sample.rows[sampled[i]]];
    return [html("b", isolated(topic.title)), post && quote(pinned ? post : { ...post, link: null }),
      pinned && html("a", opening(topic), "Open this topic")];
  }
  function nearest({ x, y }) {
    const frame = shape.closest("svg").getBoundingClientRect();
    const distances = points.map((dot) => Math.hypot(frame.x + dot[0] - x, frame.y + dot[1] - y));
    return distances.indexOf(Math.min(...distances));
  }
  function onkeydown(event) {
    const step = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
    if (!step) return;
    event.preventDefault();
    current = (current + step + points.length) % points.length;
    showTooltip(shape, describe(current, false), middleOf(shape));
  }
  const reading = inspectable((point, pinned) => describe(nearest(point), pinned));
  // A finger cannot hover, so its tap reads a post, and the label has the link to the topic.
  function onclick(event) {
    event.preventDefault();
    if (wasTapped) reading.onclick(event);
    else openTopic(topic);
  }
  const thickness = Math.max(1.8, Math.min(7, (1.05 * r) / Math.sqrt(points.length)));
  const shape = svg("a.island", { ...opening(topic), ...reading, onclick, onkeydown, "aria-label": topic.title },
    svg("circle", { cx, cy, r: r + 1, fill: colourOf(topic) }),
    svg("path", { d: points.map(([x, y]) => `M${x} ${y}h0`).join(""), stroke: colourOf(topic),
      "stroke-width": thickness }));
  return shape;
}
