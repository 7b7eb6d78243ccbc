// Small SVG charts, drawn at the width that they have so that their text stays legible.

/** `draw(width)` gives the chart's height and its shapes. */
function chart(label, draw) {
  const frame = html("div.chart");
  let drawnAt = 0;
  frame.redraw = () => {
    const [height, ...shapes] = draw(drawnAt);
    const size = { viewBox: `0 0 ${drawnAt} ${height}`, role: "group", "aria-label": label };
    fill(frame, svg("svg", size, shapes));
  };
  new ResizeObserver(([{ contentRect: { width } }]) => {
    if (!width || width === drawnAt) return;
    drawnAt = width;
    requestAnimationFrame(frame.redraw);
  }).observe(frame);
  return frame;
}

const bar = (share, colour) =>
  html("span.bar", html("span", { style: `width:${100 * share}%;background:${colour}` }));
const dot = (colour) => html("span.dot", { style: `background:${colour}` });
const legend = (series) =>
  html("ul.legend", series.map(({ name, colour }) => html("li", dot(colour), isolated(name))));

function sparkline(values, colour) {
  const top = Math.max(...values, 1);
  const stroke = (value, i) => (value ? `M${i + 0.5} 22v${-Math.max((22 * value) / top, 1)}` : "");
  const shape = { viewBox: `0 0 ${values.length} 22`, preserveAspectRatio: "none" };
  return svg("svg.sparkline", { ...shape, "aria-hidden": true },
    svg("path", { d: values.map(stroke).join(""), stroke: colour,
      "stroke-width": Math.max(0.85, values.length / 70) }));
}

/** Round values from 0 to at least `top`. */
function ticks(top) {
  const power = 10 ** Math.floor(Math.log10(top / 5 || 1));
  const step = Math.max([1, 2, 5, 10].find((m) => 5 * m * power >= top) * power, 1);
  return Array.from({ length: Math.max(Math.ceil(top / step), 1) + 1 }, (_, i) => i * step);
}

const MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" ");

function periodName(start, unit, short = false) {
  const [, year, month, day, time] = start.match(/(\d+)-(\d+)-(\d+)T?(.*)/);
  const [name, date] = [MONTHS[month - 1], `${+day} ${MONTHS[month - 1]}`];
  return {
    hour: `${date}${short ? "" : ` ${year}`}, ${time}`,
    day: `${date} ${year}`,
    week: `${short ? "" : "Week of "}${date} ${year}`,
    month: `${name} ${year}`,
    year,
  }[unit];
}

/** Stacked columns. A series has a name, a colour and values; `marked` periods get numbers. */
function timeChart(label, { starts, unit }, series, { height = 190, marked = [] } = {}) {
  const totals = starts.map((_, i) => sum(series.map(({ values }) => values[i])));
  const levels = ticks(Math.max(...totals));
  const [left, top, base] = [14 + 7 * number(levels.at(-1)).length, 24, height - 22];
  const y = (value) => base - ((base - top) * value) / levels.at(-1);
  const describe = (i) => [
    html("b", `${periodName(starts[i], unit)}: ${count(totals[i], "post")}`),
    series.filter(({ values }) => values[i]).sort((a, b) => b.values[i] - a.values[i]).slice(0, 6)
      .map(({ name, colour, values }) =>
        html("div", dot(colour), isolated(name), `: ${number(values[i])}`)),
  ];
  const draw = (width) => {
    const step = (width - left) / starts.length;
    const [x, thickness] = [(i) => left + (i + 0.5) * step, Math.min(0.82 * step, 48)];
    const stacked = starts.map(() => 0);
    const column = (value, i) => `M${x(i)} ${y(stacked[i])}V${y((stacked[i] += value))}`;
    const every = Math.ceil(110 / step);
    const named = (i) => i % every === every >> 1 && x(i) < width - 34;
    return [height,
      levels.map((level) => [
        svg("path.grid", { d: `M${left} ${y(level)}H${width}` }),
        svg("text.end", { x: left - 8, y: y(level) }, number(level))]),
      series.map(({ colour, values }) =>
        svg("path", { d: values.map(column).join(""), stroke: colour, "stroke-width": thickness })),
      starts.map((start, i) => [
        named(i) && svg("text.middle", { x: x(i), y: base + 14 }, periodName(start, unit, true)),
        svg("rect.target", { x: x(i) - step / 2, y: top, width: step, height: base - top,
          ...inspectable(() => describe(i)) })]),
      marked.map((i, n) => svg("g.mark", { transform: `translate(${x(i)} ${y(totals[i]) - 12})` },
        svg("circle", { r: 9 }), svg("text.middle", n + 1)))];
  };
  return [chart(label, draw), valueTable(label, starts.map((s) => periodName(s, unit)), series, totals)];
}

/** A time chart's figures, to read without pointing. */
function valueTable(label, periods, series, totals) {
  const row = (period, i) => html("tr", html("th", { scope: "row" }, period),
    html("td", number(totals[i])), series.map(({ values }) => html("td", number(values[i]))));
  const headings = ["Period", "All", ...series.map(({ name }) => isolated(name))];
  const ontoggle = ({ target }) =>
    target.children.length === 1 && target.append(table(label, headings, html("tbody", periods.map(row))));
  return html("details", { ontoggle }, html("summary", "Show the values"));
}

/** The scale that fits [x, y, radius] circles in a width, and the height that they then need. */
function fitCircles(circles, width, tallest, margin) {
  const [[left, right], [top, bottom]] = [0, 1].map((axis) => [
    Math.min(...circles.map((circle) => circle[axis] - circle[2])),
    Math.max(...circles.map((circle) => circle[axis] + circle[2]))]);
  const scale = Math.min((width - 2 * margin) / (right - left), tallest / (bottom - top));
  const place = ([x, y, radius = 0]) =>
    [width / 2 + (x - (left + right) / 2) * scale, margin + (y - top) * scale, radius * scale];
  return { place, height: (bottom - top) * scale + 2 * margin };
}

/** Labels of one or more lines, in order of importance. One that would cover another is left out. */
function placeLabels(labels, width) {
  const taken = [];
  return labels.map(({ lines, x, y }) => {
    const [w, h] = [7 * Math.max(...lines.map((line) => line.length)), 14 * lines.length];
    x = Math.max(w / 2, Math.min(x, width - w / 2));
    const covers = (box) => 2 * Math.abs(box.x - x) < box.w + w && 2 * Math.abs(box.y - y) < box.h + h;
    if (taken.some(covers)) return null;
    taken.push({ x, y, w, h });
    return lines.map((line, i) => svg("text.middle.label", { x, y: y - h / 2 + 14 * i + 7 }, line));
  });
}

const clipped = (text, length) =>
  [...text].length > length ? `${[...text].slice(0, length - 1).join("")}…` : text;

/** The words of a text, in up to three lines of about `length` characters. */
function wrapped(text, length) {
  const lines = text.match(new RegExp(`\\S.{0,${length - 1}}(?=\\s|$)|\\S+`, "gu")) ?? [];
  return [...lines.slice(0, 2), lines.slice(2).join(" ")].filter(Boolean).map((line) => clipped(line, length + 4));
}
