"""The pages in a real browser. Every test also fails on a console error or a request."""

import copy
import re

import pytest
from playwright.sync_api import expect

from commtopic import PooledLDA

pytestmark = pytest.mark.integration


def each_view(page):
    """Go through the views, and then open a topic."""
    for tab in page.locator(".toolbar a").all():
        tab.click()
        expect(tab).to_have_attribute("aria-current", "page")
        expect(page.locator(".chart:empty")).to_have_count(0)
        yield tab.text_content()
    page.evaluate("location.hash = 'topic-0'")
    expect(page.get_by_role("dialog")).to_be_visible()
    expect(page.locator(".chart:empty")).to_have_count(0)
    yield "topic"


def test_a_quote_says_how_many_accounts_posted_it_separately(page, show):
    texts = ["Save the ferry"] * 30 + [f"Ferry timetable {n}" for n in range(12)]
    posts = [{"author": f"user_{n}", "text": text} for n, text in enumerate(texts)]
    show(PooledLDA(nr_topics=1).fit(posts))
    page.evaluate("location.hash = 'topic-0'")
    expect(page.get_by_role("dialog")).to_contain_text("posted separately by 30 accounts")


def test_a_click_on_a_topic_shows_its_representatives_with_their_links(page, show, model):
    show(model)
    page.locator('h3 a[href="#topic-0"]').click()
    quotes = model.get_representative_tweets(0, n=3)
    shown = page.locator("dialog .ranked:not(.spikes) > li > blockquote")
    expect(shown).to_contain_text(quotes["Text"].tolist())
    expect(shown).to_contain_text([f"@{author}" for author in quotes["Author"]])
    link = shown.first.get_by_role("link")
    expect(link).to_have_attribute("href", f"https://x.com/i/status/{quotes['Id'][0]}")


def test_the_slider_shows_what_its_argument_gives(page, show, model):
    show(model)
    page.get_by_role("link", name="merging").click()
    slider, counts = page.get_by_role("slider"), set()
    for stop in range(int(slider.get_attribute("max")) + 1):
        slider.fill(str(stop))
        value = page.locator("code").first.text_content().removeprefix("--threshold ")
        merged = copy.copy(model).merge_similar_topics(None if value == "none" else float(value))
        counts.add(n_topics := max(merged.topics_) + 1)
        expect(page.locator(".outcome b")).to_have_text(f"{n_topics} topic{'s' * (n_topics > 1)}")
    assert len(counts) > 3


def test_a_fit_with_the_sliders_argument_gives_the_promised_topics(page, show, model, fit, tweets):
    show(model)
    page.get_by_role("link", name="merging").click()
    page.get_by_role("slider").fill("5")
    name, value = page.locator("code").last.text_content().split("=")
    sizes = fit(tweets, n_clusters=40, **{name: float(value)}).topic_sizes_
    expect(page.locator(".outcome b")).to_have_text(f"{max(sizes) + 1} topics")
    promised = re.findall(r"Topic (\d+) at this threshold: (\d+)", page.inner_text(".merges"))
    assert [int(posts) for _, posts in promised] == [sizes[int(t)] for t, _ in promised] != []
    assert sizes != model.topic_sizes_


def test_search_finds_topics_and_posts_whatever_the_case_and_accents(page, show, model):
    show(model)
    page.get_by_role("searchbox").fill("BÂKING")
    with_the_word = [t for t, words in model.get_topics().items() if "baking" in dict(words)]
    links = page.locator("h3 a").evaluate_all("links => links.map(link => link.hash)")
    assert links == [f"#topic-{topic}" for topic in with_the_word] != []
    posts = page.locator("section:has(h2:text-is('Posts')) .words").all_text_contents()
    assert {"baking" in post.lower() for post in posts} == {True}
    page.get_by_role("searchbox").fill("zzz")
    expect(page.get_by_role("status")).to_contain_text("0 topics, 0 accounts and 0 posts")


def test_the_keyboard_alone_opens_a_topic_moves_the_slider_and_searches(page, show, model):
    def tab_to(selector, key="Tab"):
        for _ in range(40):
            page.keyboard.press(key)
            if page.locator(f"{selector}:focus").count():
                return
        pytest.fail(f"{key} does not reach {selector}")

    show(model)
    tab_to("h3 a")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.locator("h3 a").first).to_be_focused()
    tab_to("[href='#merging']", "Shift+Tab")
    page.keyboard.press("Enter")
    tab_to("[type=range]")
    page.keyboard.press("ArrowRight")
    expect(page.locator("code").last).to_have_text("similarity_threshold_merging=0.6")
    tab_to("[type=search]", "Shift+Tab")
    page.keyboard.type("telescope")
    expect(page.get_by_role("status")).to_contain_text("match “telescope”")


def test_no_view_is_wider_than_a_phone(page, show, model):
    page.set_viewport_size({"width": 360, "height": 700})
    show(model, by="label")
    widest = "Math.max(...[...document.querySelectorAll('html, dialog')].map(e => e.scrollWidth))"
    too_wide = {view: page.evaluate(widest) > 360 for view in each_view(page)}
    assert too_wide == dict.fromkeys(
        [
            "groups",
            "topics",
            "themes",
            "changes",
            "map",
            "communities",
            "merging",
            "methods",
            "topic",
        ],
        False,
    )


def assert_nothing_became_markup(page):
    assert page.evaluate("window.ran") is None
    assert page.locator("img, i, [href^=javascript]").count() == 0
    assert page.locator("script").count() == 2


def test_markup_stays_text_in_every_view_and_hover_label(page, show, marked_up):
    show(marked_up.model, title=marked_up.text, by=[marked_up.text, "plain"] * 200)
    assert page.title() == marked_up.text
    pointed_at = {"map": (".island", marked_up.text), "communities": (".node", marked_up.handle)}
    for view in each_view(page):
        if view in pointed_at:
            shape, text = pointed_at[view]
            page.locator(shape).first.hover()
            expect(page.locator(".tooltip")).to_contain_text(text)
        assert_nothing_became_markup(page)
    expect(page.locator("dialog blockquote").first).to_contain_text(marked_up.text)
    expect(page.locator("dialog .terms")).to_contain_text(marked_up.handle)


def test_right_to_left_text_runs_right_to_left_and_its_byline_does_not(page, show, marked_up):
    show(marked_up.model)
    page.get_by_role("searchbox").fill("الفرن")
    post = page.locator("blockquote", has_text=marked_up.arabic).last
    expect(post.locator(".words")).to_have_css("direction", "rtl")
    expect(post.locator(".byline")).to_have_css("direction", "ltr")


def test_bare_texts_in_one_topic_get_the_views_that_they_can_fill(page, show, fit, tweets):
    show(fit(tweets["text"][:40].str.replace("RT @", "").tolist(), n_clusters=1))
    assert list(each_view(page)) == ["topics", "map", "methods", "topic"]
    for nonsense in ("NaN", "null", "undefined", "Infinity"):
        assert nonsense not in page.locator("main").inner_html() + page.inner_html("dialog")


def test_lda_gets_every_view_but_the_slider(page, show, tweets):
    show(PooledLDA(nr_topics=4).fit(tweets))
    expect(page.locator("li.topic")).to_have_count(4)
    assert list(each_view(page)) == ["topics", "changes", "map", "communities", "methods", "topic"]


def test_the_comparison_shows_scores_and_the_posts_that_flow(page, show, comparison, marked_up):
    show(comparison)
    row = comparison.table().iloc[1]
    scores = page.get_by_role("region", name="Scores").locator("tbody tr")
    expect(scores.nth(1)).to_contain_text(
        f"<i>BERT</i> embedding model{row['purity']:.3f} ±{row['purity_sd']:.3f}"
    )
    expect(scores.last).to_contain_text(f"{row['majority_share']:.3f}")
    page.locator("svg a").last.press("Enter")
    expect(page.locator(".pairing")).to_contain_text("<i>BERT</i> puts them in")
    expect(page.locator(".pairing")).to_contain_text(marked_up.text)
    assert_nothing_became_markup(page)


def test_markup_stays_text_in_plotly_labels(page, marked_up, tmp_path):
    marked_up.model.visualize_course(0).write_html(tmp_path / "figure.html")
    page.goto((tmp_path / "figure.html").as_uri())
    expect(page.locator(".gtitle")).to_contain_text("0: </script><script>window.ran")
    figure = marked_up.model.visualize_documents(topics=[0]).to_plotly_json()["data"][0]
    page.evaluate(
        """async (hovertext) => {
            const plot = document.querySelector(".js-plotly-plot");
            await Plotly.react(plot, [{x: [0], y: [0], hovertext, hoverinfo: "text"}]);
            Plotly.Fx.hover(plot, [{curveNumber: 0, pointNumber: 0}]);
        }""",
        next(text for text in figure["hovertext"] if "javascript" in text),
    )
    for part in ("</script>", 'href="javascript:', "$A", "%{x}"):
        expect(page.locator(".hovertext")).to_contain_text(part)
    assert page.locator(".hovertext a").count() == 0
