// A quoted post.

function postLink(href, ...text) {
  const outward = { href, target: "_blank", rel: "noopener noreferrer" };
  return href?.startsWith("https://") ? html("a", outward, text) : null;
}

function byline(post) {
  return html("p.byline", between([
    post.author && html("b", handles([post.author])),
    post.date && `${post.retweet ? "retweeted " : ""}${post.date}`,
    post.copies > 1 && count(post.copies, "copy", "copies"),
    post.authors > 1 && `posted separately by ${count(post.authors, "account")}`,
    postLink(post.link, "Open post"),
  ], " · "));
}

const quote = (post) =>
  html("blockquote", html("p.words", { dir: "auto" }, post.text), byline(post));

/** With the post that it answers, or else with a word on whom it answers. */
function quoteInThread(post) {
  if (present(post.parent)) {
    return [html("div.parent", note("In reply to"), quote(data.posts[post.parent])), quote(post)];
  }
  const answered = post.reply_to ? handles([post.reply_to]) : "a post";
  const isReply = present(post.reply_to ?? post.reply_link);
  return [isReply && note("In reply to ", postLink(post.reply_link, answered) ?? answered), quote(post)];
}
