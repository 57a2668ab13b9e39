"""From keys in a real browser to lines in the decisions file."""

import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

import tracemend
from tests.reviewing.served import DECISIONS, ISSUES, REQUIREMENTS, served, stored
from tests.synthetic import history, pump, with_status, write_jsonl

expect.set_options(timeout=30_000)

CURRENT = "#queue [aria-current] .id"


def visit(page, server):
    page.goto(server.address)
    press(page)


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
    expect(page.locator("body")).to_have_attribute("aria-busy", "false")


def answer(page, key, text):
    page.keyboard.press(key)
    page.locator("dialog[open] input").fill(text)


def test_a_whole_review_by_keyboard(page):
    with served(**ISSUES) as shop:
        visit(page, shop)
        assert "#" not in page.url
        first, second, *_ = shop.ids()
        expect(page.locator(CURRENT)).to_have_text(first)
        expect(page.locator("#reasons")).to_contain_text("shares")
        expect(page.locator("#partner .added mark").first).to_be_visible()

        press(page, "a", "r")  # the second comes before the first is answered
        assert [line[:2] for line in stored()] == [("accept", first), ("reject", second)]
        press(page, "u")
        expect(page.locator(CURRENT)).to_have_text(second)
        expect(page.locator("#standing .chip")).not_to_have_text("rejected")

        page.select_option("#show", "all")  # it was declined, so it is not up for review
        press(page, "/", *"dark", "Enter")
        expect(page.locator("#queue .id")).to_have_text(["SHOP-4"])
        expect(page.locator("#diagnosis li").first).to_be_visible()
        answer(page, "w", "a rare wish")  # its letters are no commands
        press(page, "Enter")
        expect(page.locator("#diagnosis")).to_contain_text("waived by dev-a")

        press(page, "/", *"images", "Enter")
        answer(page, "l", "readme")
        press(page, "Enter")
        expect(page.locator("#partner h2")).to_have_text("Update the README")
        press(page, "a", "/", "Escape")

        page.select_option("#show", "declared")
        expect(page.locator("[data-command=accept]")).to_contain_text("Approve")
        press(page, "a")

        page.select_option("#show", "open")
        answer(page, "b", "0.5")
        expect(page.locator("#bulk-dialog p")).to_contain_text("4 pairs")
        press(page, "Enter")
        expect(page.locator("#nothing")).to_be_visible()

        press(page, "m", "r")  # no pair is shown, so there is none to reject
        expect(page.locator("#coverage h2").first).to_have_text("6 of 6 issues covered")
        page.locator("#grid .declared").click()
        expect(page.locator("#standing .chip")).to_have_text("declared")

    claims = tracemend.link(**ISSUES).claims
    assert sorted(claims["status"]) == ["accepted"] * 7 + ["declared"]
    assert "Update the README" in with_status(claims, "accepted")["target_title"]


def test_nothing_on_the_screen_moves_when_the_order_changes(page):
    inputs = history(40).inputs()
    with served(**inputs) as server:
        visit(page, server)
        ids = page.locator("#queue .id")
        before = ids.all_text_contents()
        tracemend.waive([before[1], before[30]], reason="a duplicate", by="dev-b", **inputs)
        expect(page.locator("#queue .row").nth(1)).to_have_class(re.compile("waived"))
        assert ids.all_text_contents() == before[:30] + before[31:]
        press(page, "g")
        assert ids.all_text_contents() == server.ids() != before[:30] + before[31:]


def test_users_text_stays_text(page):
    script = "<script>alert(1)</script>"
    image = '"><img src=x onerror=alert(1)>'
    ids = [script, "=1+1", "--upload-pack=x", "__proto__"]
    issues = [
        {"id": id, "title": f"{id} {image}", "body": f"parseHTTPHeader {script}"} for id in ids
    ]
    Path("code").mkdir()
    Path("code/page.js").write_text(f"parse_header('{script}{image}'); sparse();\n")
    with served(issues=write_jsonl("issues.jsonl", issues), targets="code") as server:
        visit(page, server)
        assert sorted(page.locator("#queue .id").all_text_contents()) == sorted(ids)
        expect(page.locator("#subject h2")).to_contain_text(image)
        expect(page.locator("#partner")).to_contain_text(script + image)
        assert page.locator("#subject .prose mark").all_text_contents()[:2] == ["parse", "Header"]
        assert page.locator("#partner mark", has_text="parse").count() == 1
        answer(page, "A", script)
        press(page, "Enter", "a", "a", "a", "m")
        expect(page.locator("#grid .accepted")).to_have_count(4)
        assert page.locator("body script, main img").count() == 0
    assert sorted(line[1] for line in stored()) == sorted(ids)
    assert json.loads(DECISIONS.read_text().splitlines()[0])["reason"] == script


def test_what_was_not_stored_is_not_shown_as_decided(page):
    with served(**REQUIREMENTS) as shop:
        visit(page, shop)
        current = page.locator(CURRENT).text_content()
        DECISIONS.parent.mkdir()
        DECISIONS.write_text("<<<<<<< HEAD\n")
        press(page, "a")
        expect(page.locator("#error")).to_contain_text("line 1: a merge conflict")
        expect(page.locator("#standing .chip")).to_have_text("suggested")
        expect(page.locator(CURRENT)).to_have_text(current)
        DECISIONS.unlink()
        press(page, "s")
        expect(page.locator("#error")).to_be_hidden()
        page.locator("[data-command=accept]").dblclick()
        press(page)
        assert [line[1][:4] for line in stored()] == ["REQ-"]
    expect(page.locator("#error")).to_contain_text("has ended")


@pytest.mark.parametrize("unit", ["file", "function"])
def test_a_function_is_added_by_hand_and_approved_after_a_change(page, unit):
    inputs, stop = pump() | {"unit": unit}, "pump.py::Pump.stop"
    with served(**inputs) as server:
        visit(page, server)
        press(page, "/", *"reservoir", "Enter")
        answer(page, "l", "pump.stop")
        expect(page.locator("#add-dialog .id")).to_have_text(["Pump.stop"])
        press(page, "Enter")
        expect(page.locator("#partner h2")).to_have_text("Pump.stop")
        expect(page.locator("#partner .number")).to_have_text(["7", "8", "9"])
        expect(page.locator("#partner .code mark").first).to_have_text("stop")
        press(page, "a")
    assert stored() == [("accept", "REQ-1", stop)]

    code = Path("src/pump.py")
    code.write_text("import valves\n" + code.read_text().replace("close()", "close(slowly=True)"))
    with served(**inputs) as server:
        visit(page, server)
        expect(page.locator(CURRENT)).to_have_text("REQ-1")
        expect(page.locator("#standing .chip")).to_have_text("suspect")
        expect(page.locator("#partner .number")).to_have_text(["8", "9", "10"])
        press(page, "a")
    claims = tracemend.link(**inputs).claims.filter(source="REQ-1")
    assert claims["target", "status", "target_lines"].rows() == [(stop, "accepted", "8-10")]
