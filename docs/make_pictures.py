"""Draw report.png and groups.svg from synthetic tweets: `python docs/make_pictures.py`.

It needs `chromium` on PATH, and looks best with the font Inter installed.
"""

import shutil
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from commtopic import CommunityTopic
from commtopic.datasets import make_tweets
from commtopic.report.group_figure import group_figure

DOCS = Path(__file__).parent


def draw_report(model):
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        report = model.report(Path(folder, "report.html"), title="Topics in synthetic tweets")
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1280, "height": 780}, device_scale_factor=1.5)
        page.goto(report.as_uri())
        page.screenshot(path=DOCS / "report.png")


def draw_groups(model, tweets):
    sides = (tweets["community"] % 2).map({0: "East", 1: "West"})
    contents = model.reduce_topics(nr_topics=10).get_view().contents("", "UTC", by=sides)
    (DOCS / "groups.svg").write_text(group_figure(contents.groups, contents.titles), "utf-8")


if __name__ == "__main__":
    tweets = make_tweets(3000)
    model = CommunityTopic().fit(tweets)
    draw_report(model)
    draw_groups(model, tweets)
