// Elements are built from nodes and never from markup, so whatever people wrote stays text.

const data = JSON.parse(document.getElementById("data").textContent);

/** `html("a.chip", {href}, "text", node, [more])`. Attributes are optional; "on…" ones listen. */
const html = (tag, ...content) => build("http://www.w3.org/1999/xhtml", tag, content);
const svg = (tag, ...content) => build("http://www.w3.org/2000/svg", tag, content);

function build(namespace, tag, content) {
  const [name, ...classes] = tag.split(".");
  const element = document.createElementNS(namespace, name);
  element.classList.add(...classes);
  const attributes = content[0]?.constructor === Object ? content.shift() : {};
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (present(value)) element.setAttribute(key, value);
  }
  return fill(element, content);
}

function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(present));
  return element;
}

const present = (value) => value !== null && value !== undefined && value !== false;
const sum = (values) => values.reduce((total, value) => total + value, 0);
const between = (items, separator) =>
  items.filter(present).flatMap((item, i) => (i ? [separator, item] : [item]));

const number = (value) => value.toLocaleString("en-US");
const count = (n, one, many = `${one}s`) => `${number(n)} ${n === 1 ? one : many}`;
const percent = (share) =>
  share > 0 && share < 0.001 ? "<0.1%" : `${(100 * share).toFixed(share && share < 0.1 ? 1 : 0)}%`;

/** People's words, which may run right to left, kept from disturbing the words around them. */
const isolated = (text) => html("bdi", text);
const handle = (account) => (data.anonymous ? account : `@${account}`);
const handles = (accounts) => between(accounts.map(handle).map(isolated), ", ");
const GREY = "#8a93a0";
const note = (...text) => html("p.note", text);
const definitions = (pairs) =>
  html("dl.terms", pairs.map(([term, meaning]) => [html("dt", term), html("dd", meaning)]));
const section = (title, ...content) => html("section.card", html("h2", title), content);

function masthead(kind, summary, figures) {
  const figure = ([value, name]) => html("div", html("dt", name), html("dd", value));
  return html("header.column",
    html("div", html("p.kind", kind), html("h1", { dir: "auto" }, data.title), note(summary)),
    html("dl.figures", figures.filter(present).map(figure)));
}

/** A list that shows its first few items, and a button for the next `step`. */
function shortList(tag, items, render, first, step = Infinity) {
  const list = html(tag);
  const button = html("button.more", { type: "button", onclick: extend });
  function extend() {
    const shown = list.children.length;
    button.show(shown + step);
    list.children[shown].querySelector("a")?.focus();
  }
  /** Show `n` items, and return how many there were. */
  button.show = (n) => {
    const shown = list.children.length;
    list.append(...items.slice(shown, n).map((item, i) => render(item, shown + i)));
    [...list.children].slice(n).forEach((item) => item.remove());
    const left = items.length - list.children.length;
    button.hidden = !left;
    button.textContent = `Show ${number(Math.min(left, step))} more`;
    return shown;
  };
  button.show(first);
  return [list, button];
}

// Paper has no buttons, so every list is printed whole. One may have more lists in it.
addEventListener("beforeprint", () => {
  for (let button; (button = document.querySelector(".more:not([hidden])")); ) {
    const [extended, shown] = [button, button.show(Infinity)];
    addEventListener("afterprint", () => extended.show(shown), { once: true });
  }
});

/** A table that scrolls sideways on a narrow screen, by keyboard too. */
function table(label, headings, body) {
  const head = html("tr", headings.map((heading) => html("th", { scope: "col" }, heading)));
  return html("div.scrolling", { tabindex: 0, role: "region", "aria-label": label },
    html("table", html("thead", head), body));
}
