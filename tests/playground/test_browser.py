"""The playground's real server, in a real browser."""

import json
import subprocess
import sys
from urllib.parse import urlsplit

import pytest
import toy
from playwright.sync_api import expect

from wellspoken.studies.study import CRITERIA

expect.set_options(timeout=30_000)

# Playwright cannot read an event stream's body, so the page keeps a copy of all that it fetches.
RECORD_TRAFFIC = """
window.traffic = [];
const fetchUnrecorded = window.fetch;
window.fetch = async (...request) => {
    const response = await fetchUnrecorded(...request);
    const record = new WritableStream({write: text => traffic.push(text)});
    response.clone().body?.pipeThrough(new TextDecoderStream()).pipeTo(record).catch(() => {});
    return response;
};
"""


@pytest.fixture
def start():
    """Start the playground, and return its process and address."""
    servers = []

    def start(*arguments):
        command = [sys.executable, "-m", "wellspoken", "playground", *map(str, arguments)]
        servers.append(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        address = servers[-1].stdout.readline().strip()
        assert urlsplit(address).hostname == "127.0.0.1"
        return servers[-1], address

    yield start
    for server in servers:
        server.kill()
        server.communicate()


@pytest.fixture
def visit(browser):
    """Open an address as a new visitor. No request may leave for another host."""
    visitors, strays = [], []

    def visit(address):
        visitors.append(browser.new_context())
        page = visitors[-1].new_page()
        page.route(
            lambda url: urlsplit(url).hostname != "127.0.0.1",
            lambda route: (strays.append(route.request.url), route.abort()),
        )
        page.add_init_script(RECORD_TRAFFIC)
        page.goto(address)
        return page

    yield visit
    for visitor in visitors:
        visitor.close()
    assert not strays


def enter(page, label, text):
    page.get_by_label(label).fill(text)
    page.get_by_label(label).press("Enter")


def test_chat_side_by_side(start, visit, toy_run, toy_files, toy_personas, tmp_path):
    (tmp_path / "<i>${1}").symlink_to(toy_files.model("gpt2"))
    flags = ["--vectors", toy_files.vectors, "--persona", toy_personas, "--max-new-tokens", 9]
    page = visit(start(toy_run, tmp_path / "<i>${1}", *flags)[1])
    expect(page.locator(".talk h3")).to_have_text(["toy", "<i>${1}"])
    question, answer = toy.exchange("cat")

    enter(page, "Your message", question)

    trained = page.locator(".talk").first
    expect(trained.locator(".remark")).to_contain_text("specificity")
    expect(trained.locator(".remark")).to_contain_text("sounds like")
    expect(trained.locator(".said")).to_have_text([question, answer])
    assert page.evaluate("traffic.join('')").count("process_generating") > len(answer.split())

    enter(page, "Your message", toy.MARKUP)
    expect(page.locator(".remark")).to_have_count(4)
    expect(trained.locator(".user").last).to_have_text(toy.MARKUP)
    assert page.locator(".talk :is(img, b, i, strong)").count() == 0
    page.get_by_role("button", name="Start afresh").click()
    expect(page.locator(".said")).to_have_count(0)


def test_two_judges_reload_and_outlive_the_server(start, visit, wellspoken, tmp_path):
    files = [tmp_path / name for name in ("secret-baseline", "secret-system")]
    for file, text in zip(files, ("dull", "bright"), strict=True):
        rows = [
            {"context": [toy.MARKUP], "reference": "", "reply": f"{text} {n} {toy.MARKUP}"}
            for n in range(9)
        ]
        toy.write(file, rows)
    votes = tmp_path / "secret-votes.db"
    server, address = start(*files, "--judge", votes, "--sample", 3)

    def judge(page, number, preferred):
        expect(page.get_by_text(f"Pair {number} of 3")).to_be_visible()
        side = "A" if page.locator("#left").text_content().startswith(preferred) else "B"
        for criterion in CRITERIA:
            page.locator(f"#{criterion}").get_by_label(side, exact=True).check()
        page.get_by_role("button", name="Save and go on").click()
        after = "judged all 3" if number == 3 else f"Pair {number + 1} of 3"
        expect(page.get_by_text(after)).to_be_visible()

    one, two = visit(address), visit(address)
    enter(one, "Your name", "One & <b>")
    enter(two, "Your name", "Two")
    one.get_by_role("button", name="Save and go on").click()
    expect(one.get_by_text("Choose A, Tie or B for coherence")).to_be_visible()
    expect(one.locator(".said").first).to_have_text(toy.MARKUP)
    assert one.locator(".talk :is(img, b, strong)").count() == 0
    judge(one, 1, "bright")
    judge(two, 1, "dull")
    heard = one.evaluate("traffic.join('')") + one.content()
    heard += "".join(one.request.get(address + path).text() for path in ("", "config"))
    assert "bright" in heard and "secret-" not in heard
    assert one.request.get(f"{address}gradio_api/file={votes}").status == 403
    one.reload()
    judge(one, 2, "bright")

    server.kill()
    server.wait()
    start("--judge", votes, "--port", urlsplit(address).port)
    judge(one, 3, "bright")  # on the page that was left open
    two = visit(address)
    enter(two, "Your name", "two")
    judge(two, 2, "bright")

    found = json.loads(wellspoken("votes", votes, "--json")[1])
    assert found["judges"] == {"one & <b>": 3, "two": 2}
    assert [(row["win"], row["loss"]) for row in found["criteria"].values()] == [(80, 20)] * 4
