// Search over the topics and the posts in this file. Every word must be found.

const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
let searchable;

function indexAll() {
  const entry = (item, ...texts) => ({ item, text: folded(texts.join(" ")) });
  const posts = Object.entries(data.posts)
    .map(([row, post]) => ({ ...post, topic: data.topics[data.topic_of_row[row]] }))
    .sort((a, b) => b.copies - a.copies);
  return [
    largestFirst.map((topic) => entry(topic, topic.title, ...topic.words)),
    posts.map((post) => entry(post, post.text, post.author && `@${post.author}`))];
}

function searchView(query) {
  searchable ??= indexAll();
  const words = folded(query).split(/\s+/);
  const [topics, posts] = searchable.map((entries) => entries
    .filter(({ text }) => words.every((word) => text.includes(word))).map(({ item }) => item));
  const postRow = (post) => html("li.topic",
    html("div", post.topic ? topicLink(post.topic) : note("In no topic")), quote(post));
  return [
    html("p.note.found", { role: "status" },
      `${count(topics.length, "topic")}, and ${number(posts.length)} of the `,
      `${number(searchable[1].length)} posts in this report, match “`, isolated(query), "”."),
    topics.length > 0 && section("Topics", shortList("ol.rows", topics, topicRow, 5)),
    posts.length > 0 && section("Posts", shortList("ol.rows", posts, postRow, 20, 50))];
}
