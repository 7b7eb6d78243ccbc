// Search over the topics, the accounts and the posts in this file.

const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase()
  .replace(/[‘’ʼ`]/g, "'").replace(/[“”„«»]/g, '"');

// Scripts that put no space between words have no edge of a word to look for.
const LETTER = String.raw`(?![\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}])[\p{L}\p{N}]`;
const EDGE = `(?:(?<!${LETTER})|(?!${LETTER}))`;

/** A test of folded text. Each word must start a word of it, and a quoted phrase be in it whole. */
function matcher(query) {
  const literal = (text) => text.trim().replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&").replace(/\s+/g, "\\s+");
  const patterns = [...folded(query).matchAll(/"([^"]+)"|[^\s"]+/g)].map(([word, phrase]) =>
    new RegExp(EDGE + (phrase ? literal(phrase) + EDGE : literal(word)), "u"));
  return (text) => patterns.length > 0 && patterns.every((pattern) => pattern.test(text));
}

let searchable;

function indexAll() {
  const entry = (item, ...texts) => ({ item, text: folded(texts.filter(Boolean).join(" | ")) });
  const posts = Object.entries(data.posts)
    .map(([row, post]) => ({ ...post, topic: data.topics[data.topic_of_row[row]] }))
    .sort((a, b) => b.copies - a.copies);
  return [
    largestFirst.map((topic) => entry(topic, topic.title, topic.summary, ...topic.words, ...groupWords(topic))),
    [...namedAccounts()].map((named) => entry(named, handle(named[0]))),
    posts.map((post) => entry(post, post.text, ...[post.author, post.reply_to].filter(Boolean).map(handle)))];
}

const groupWords = (topic) => (data.groups ? sharesOf(topic).flatMap(({ words }) => words) : []);

/** From each account that the report names, apart from its posts, to the places where it does. */
function namedAccounts() {
  const named = new Map();
  const add = (account, place) => named.set(account, [...(named.get(account) ?? []), place]);
  for (const community of data.network?.communities ?? []) {
    const role = `Central in a community of ${count(community.size, "account")}`;
    community.accounts.forEach((account) => add(account, { role }));
  }
  for (const topic of largestFirst) {
    const { voices = [], communities = [] } = data.network?.carriers[topic.number] ?? {};
    voices.forEach(({ role, account, posts }) => add(account, { role: `${role} (${number(posts)})`, topic }));
    communities.flatMap(({ accounts }) => accounts).filter((account) => !named.has(account))
      .forEach((account) => add(account, { role: "Central in a community that posts", topic }));
  }
  return named;
}

function searchView(query) {
  searchable ??= indexAll();
  const matches = matcher(query);
  const [topics, accounts, posts] = searchable.map((entries) =>
    entries.filter(({ text }) => matches(text)).map(({ item }) => item));
  const placeRow = ({ role, topic }) => html("li", role, topic && [" in ", topicLink(topic)]);
  const accountRow = ([account, places]) => html("li.topic",
    html("b", handles([account])), html("div", shortList("ul", places, placeRow, 4)));
  const postRow = (post) => html("li.topic",
    html("div", post.topic ? topicLink(post.topic) : note("In no topic")), quote(post));
  return [
    html("p.note.found", { role: "status" },
      `${count(topics.length, "topic")}, ${count(accounts.length, "account")} and `,
      `${count(posts.length, "post")} match “`, isolated(query), "”. ",
      `Only a sample is searched: the ${number(searchable[2].length)} posts in this report, of the `,
      `${number(data.collection.posts)} collected.`),
    topics.length > 0 && section("Topics", shortList("ol.rows", topics, topicRow, 5)),
    accounts.length > 0 && section("Accounts", shortList("ol.rows", accounts, accountRow, 5, 50)),
    posts.length > 0 && section("Posts", shortList("ol.rows", posts, postRow, 20, 50))];
}
