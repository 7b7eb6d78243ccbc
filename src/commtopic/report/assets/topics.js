// The topic report's frame: its heading, its toolbar and its footer.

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
addEventListener("popstate", followAddress);
followAddress();
