// The comparison report: the scores as charts and as a table, then topic against topic.

const written = (metric, value) => (present(value) ? value.toFixed(metric.digits) : "–");

function isBest(metric, i) {
  const sign = metric.higher_is_better ? 1 : -1;
  const rounded = (value) => sign * written(metric, value);
  return metric.values.length > 1 &&
    rounded(metric.values[i]) === Math.max(...metric.values.filter(present).map(rounded));
}

function scoreTable() {
  const cell = (i) => (metric) => html("td",
    html(isBest(metric, i) ? "b.best" : "span", written(metric, metric.values[i])),
    present(metric.spreads[i]) && html("span.note", ` ±${written(metric, metric.spreads[i])}`));
  const row = ({ name, family, colour }, i) => html("tr",
    html("th", { scope: "row" }, dot(colour), isolated(name), html("span.note", ` ${family}`)),
    data.metrics.map(cell(i)));
  const baselines = data.metrics.some((metric) => metric.baseline) && html("tr.note",
    html("th", { scope: "row" }, "With no topics at all"),
    data.metrics.map((metric) => html("td", metric.baseline && written(metric, metric.baseline.value),
      data.seeds > 1 && html("span.spacer", " ±0.000"))));
  return table("Scores", ["Model", ...data.metrics.map((metric) => metric.title)],
    html("tbody", data.models.map(row), baselines));
}

function scoreChart(metric) {
  const { values, spreads, baseline } = metric;
  const reach = (sign) => values.map((value, i) => value + sign * spreads[i]);
  const [low, high] = [Math.min(0, ...reach(-1)), Math.max(...reach(1), baseline?.value ?? 0) || 1];
  const draw = (width) => {
    const [left, step] = [Math.min(0.56 * width, 180), 24];
    const x = (value) => left + ((width - left - 44) * (value - low)) / (high - low);
    const row = ({ name, colour }, i) => {
      const [value, spread, y] = [values[i], spreads[i], (i + 0.5) * step];
      return [
        svg("text.end.name.small", { x: left - 8, y }, clipped(name, Math.floor(left / 6.3))),
        svg("path", { d: `M${x(0)} ${y}H${x(value)}`, stroke: colour, "stroke-width": 14 }),
        spread > 0 && svg("path.spread", { d: `M${x(value - spread)} ${y - 4}v8m0-4H${x(value + spread)}m0-4v8` }),
        svg("text.label", { x: x(Math.max(value + spread, 0)) + 5, y }, written(metric, value))];
    };
    const height = step * values.length;
    return [height, baseline && svg("path.baseline", { d: `M${x(baseline.value)} 0V${height}` }), data.models.map(row)];
  };
  return html("div", html("h3", metric.title), note(metric.meaning), chart(metric.title, draw),
    baseline && note(`Dashed: ${written(metric, baseline.value)}, ${baseline.name}.`));
}

const spreadNote = data.seeds > 1
  ? `Means over ${data.seeds} seeds, ± their standard deviation.`
  : "One seed, so there is no spread to show; run more with --seeds before trusting a small gap.";

document.body.append(
  masthead("Comparison", data.setting, []),
  html("main.column",
    section("Conclusion", html("p.prose", data.conclusion)),
    section("Scores", note(spreadNote), scoreTable(), data.notes.map((text) => note(text))),
    section("What the names mean",
      note("The word in brackets is a model's pooling. LDA trains on the pooled posts, and an ",
        "embedding model takes a post's context from them."),
      definitions(data.glossary)),
    html("section.card.multiples", data.metrics.map(scoreChart)),
    data.rivalry && flowsSection(data.rivalry)),
  html("footer.column", note("Made by commtopic.")));
