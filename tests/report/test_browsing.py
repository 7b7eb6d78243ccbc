"""What a new reader tries, with a mouse on a desktop and with a finger on a phone."""

import re
import unicodedata
from dataclasses import replace
from io import BytesIO

import pandas as pd
import pytest
from playwright.sync_api import expect
from pypdf import PdfReader

from commtopic import PooledLDA
from commtopic.report.pages import topic_page

pytestmark = pytest.mark.integration
SCREENS = {
    "desktop": {"viewport": {"width": 1280, "height": 720}},
    "phone": {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True},
}


@pytest.fixture(params=SCREENS.values(), ids=SCREENS)
def screen(request):
    return request.param


@pytest.fixture
def press(screen):
    return lambda shape: shape.tap() if screen.get("has_touch") else shape.click()


@pytest.fixture(scope="module")
def contents(model):
    return model.get_view().contents("Report", "UTC", by="label")


@pytest.fixture(scope="module")
def ferry():
    """One topic in one week, with stray dates, a leading voice, and posts that have no words."""
    texts = ["The ferry’s crisis deepens pic.twitter.com/AbC123", "Isis is the ferry's name"]
    texts += ["The name of the ferry is lost", *(f"Ferry timetable {n}" for n in range(37))]
    posts = pd.DataFrame(
        {
            "text": texts + ["🙂"] * 7,
            "author": [f"once_{n}" for n in range(21)] + ["harbour"] * 19 + [None] * 7,
            "created_at": [f"2024-03-0{n % 7 + 1}" for n in range(47)],
        }
    )
    posts.loc[3:5, "created_at"] = ["2015-01-01", "2020-01-01", "2023-01-01"]
    return PooledLDA(nr_topics=1, language="en").fit(posts).get_view().contents("Ferry", "UTC")


@pytest.fixture
def visit(page, tmp_path):
    def visit(contents, address=""):
        (tmp_path / "report.html").write_text(topic_page(contents), "utf-8")
        page.goto(f"{(tmp_path / 'report.html').as_uri()}#{address}")

    return visit


def letters(text):
    return re.sub(r"\W", "", unicodedata.normalize("NFKC", text))


def printed(page):
    return letters("".join(sheet.extract_text() for sheet in PdfReader(BytesIO(page.pdf())).pages))


def test_back_and_close_return_to_the_list_or_the_search_as_it_was(page, visit, press, contents):
    visit(contents, "topics")
    link, panel = page.locator("h3 a").nth(8), page.get_by_role("dialog")
    press(link)
    press(panel.locator(".topic-link").first)
    page.go_back()
    expect(panel).to_be_hidden()
    expect(link).to_be_in_viewport()

    page.get_by_role("searchbox").press_sequentially("sky")
    press(page.locator("h3 a").first)
    page.go_back()
    expect(panel).to_be_hidden()
    expect(page.get_by_role("status")).to_contain_text("match “sky”")
    page.go_forward()
    panel.get_by_text("Nearest topics").scroll_into_view_if_needed()
    expect(close := panel.get_by_role("button", name="Close")).to_be_in_viewport()
    press(close)
    expect(panel).to_be_hidden()
    page.go_back()
    expect(page.get_by_role("heading", name="Topics by size")).to_be_visible()


def test_printing_gives_an_open_topic_once_and_whole(page, visit, contents):
    topic = next(topic for topic in contents.topics if topic.nearest)
    visit(contents, f"topic-{topic.number}")
    paper = printed(page)
    parts = ["Representative posts", "Over time", "Who carries it", "Nearest topics"]
    assert [paper.count(letters(part)) for part in parts] == [1] * 4
    assert letters(contents.posts[topic.quotes[-1]].text) in paper
    assert letters("Sort by") not in paper


def test_printing_gives_every_topic_and_every_column(page, visit, contents):
    visit(contents, "themes")
    rows = page.locator("li.topic").count()
    assert set(map(int, re.findall(r"poststopic(\d+)", printed(page)))) == {
        topic.number for topic in contents.topics
    }
    assert page.locator("li.topic").count() == rows < len(contents.topics)

    network = replace(contents.network, communities=contents.network.communities * 2)
    visit(replace(contents, network=network), "communities")
    page.reload()
    page.set_viewport_size({"width": 700, "height": 900})  # A4, within its margins.
    page.emulate_media(media="print")
    edges = page.locator("th, td").evaluate_all("all => all.map(c => c.getBoundingClientRect())")
    assert max(edge["right"] for edge in edges) <= 700


def test_search_knows_words_phrases_and_named_accounts(page, visit, ferry):
    def found(query):
        page.get_by_role("searchbox").fill(query)
        expect(page.get_by_role("status")).to_contain_text(f"match “{query}”")
        return sorted(page.locator("section:has(h2:text-is('Posts')) .words").all_text_contents())

    voice = replace(ferry.network.carriers[0].voices[0], account="never_quoted")
    carriers = {0: replace(ferry.network.carriers[0], voices=[voice])}
    visit(replace(ferry, network=replace(ferry.network, carriers=carriers)))
    crisis, isis = "The ferry’s crisis deepens [media]", "Isis is the ferry's name"
    assert found("isis") == found('"the ferry’s name"') == found("“ferry's name”") == [isis]
    assert found("ferry's") == found("ferry’s") == [isis, crisis]
    assert found("cris") == [crisis]
    assert found('"cris"') == found("(") == found("@never_quoted") == []
    expect(page.locator("section")).to_contain_text("@never_quotedWriting most (19) in")
    expect(page.get_by_role("status")).to_contain_text("sample is searched: the 40 posts in this")


def test_a_topic_counts_its_voices_and_draws_its_week(page, visit, press, ferry):
    visit(ferry, "topic-0")
    panel = page.get_by_role("dialog")
    expect(panel).to_contain_text("A few voices: one account is behind 47.5%")
    expect(panel.locator(".terms")).to_have_text("Writing most@harbour (19)")
    expect(panel).to_contain_text("Posts in each day, UTC time. Not drawn: 3 posts")
    expect(panel.locator(".target")).to_have_count(7)
    press(panel.locator(".target").first)
    expect(page.locator(".tooltip")).to_contain_text("1 Mar 2024: 6 posts")


def test_daily_totals_have_the_posts_in_no_topic_and_can_be_read_as_a_table(page, visit, ferry):
    visit(ferry, "changes")
    page.get_by_text("Show the values").press("Enter")
    expect(page.locator("thead th").last).to_have_text("In no topic")
    expect(page.locator("tbody tr").first.locator("td")).to_have_text(["7", "6", "1"])


def test_a_post_on_the_map_can_be_read_without_a_mouse(page, visit, screen, contents):
    visit(contents, "map")
    island, tooltip = page.locator(".island").first, page.locator(".tooltip")
    if screen.get("has_touch"):
        island.tap()
    else:
        island.press("ArrowRight")
    sample = zip(contents.sample.rows, contents.sample.topics, strict=True)
    texts = [contents.posts[row].text for row, topic in sample if topic == 0]
    assert tooltip.locator(".words").text_content() in texts
    expect(tooltip).to_be_in_viewport(ratio=1)
    if screen.get("has_touch"):
        tooltip.get_by_role("link", name="Open this topic").tap()
    else:
        island.press("Enter")
    expect(page.locator("#topic-title")).to_have_text(contents.topics[0].title)


def test_topics_are_listed_by_size_and_the_map_has_whole_labels(page, visit, press, contents):
    themes = [replace(t, title=f"the same words {n}") for n, t in enumerate(contents.themes)]
    topics = [replace(contents.topics[0], summary="<i>In short</i>"), *contents.topics[1:]]
    visit(replace(contents, themes=themes, topics=topics), "themes")
    press(page.get_by_role("link", name="topics", exact=True))
    expect(page.locator("li.topic h3")).to_have_text(contents.titles[:30])
    expect(page.locator(".summary")).to_have_text("<i>In short</i>")
    press(page.get_by_role("link", name="map", exact=True))
    expect(page.locator(".label").first).to_have_text("the same words 0")


def test_the_groups_view_shows_the_tables_figures(page, visit, model, contents):
    visit(contents)
    page.get_by_label("Sort by").select_option(label="share of pets")
    pets = model.compare_groups("label").query("Group == 'pets'").nlargest(1, "Share").iloc[0]
    first = page.locator(".compared").first
    expect(first.locator("h3")).to_have_text(pets["Label"])
    row = first.locator(".shares li:has(.group bdi:text-is('pets'))")
    expect(row).to_contain_text(f"{pets['Share']:.1%} {pets['Low']:.1%} to {pets['High']:.1%}")
    expect(row.locator(".filled")).to_have_count(1)


def test_the_slider_says_that_it_leaves_out_the_users_edits(page, visit, contents):
    clusters = [(title, posts, -1) for title, posts, _ in contents.merging.clusters]
    merging = replace(contents.merging, clusters=clusters, edited=True)
    visit(replace(contents, merging=merging), "merging")
    expect(page.locator("main")).to_contain_text("for a fresh fit, before the edits")
    expect(page.locator(".parts li").first).to_be_visible()


def test_the_comparison_concludes_and_explains_its_names(page, show, comparison):
    show(comparison)
    expect(page.locator(".prose")).to_have_text(comparison.conclusion())
    expect(page.locator(".prose")).to_contain_text("the embedding model <i>BERT</i>")
    terms = ["embedding model", "LDA model", "author", "community"]
    expect(page.locator(".terms dt")).to_have_text(terms)
    expect(page.locator(".ends")).to_have_text("<i>BERT</i>embedding modelLDALDA model")
    assert letters("Seconds") in printed(page).partition(letters("With no topics"))[0]


def test_a_report_after_an_update_opens_on_what_is_new(fitted_model, page, show, press):
    fitted_model.update(
        [f"Bitcoin miners sold {n} coins as the crypto price fell" for n in range(40)]
    )
    show(fitted_model)
    press(page.locator("li.change", has_text="new").locator("a.topic-link"))
    expect(page.locator("dialog")).to_contain_text("Bitcoin")
