"""From keys in a real browser to lines in the decisions file."""

import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

import tracemend
from tests.repos import Repo
from tests.reviewing.served import DECISIONS, ISSUES, REQUIREMENTS, served, stored, write_levels
from tests.reviewing.tabs import CURRENT, answer, hold_back, press, visit
from tests.synthetic import EXAMPLE, history, pump, with_status, write_files, write_jsonl
from tracemend.reviewing import diffs

# For each kind of chip, the contrast of its text as WCAG defines it.
CHIP_CONTRASTS = """["suggested", "accepted", "declared", "suspect", "rejected", "waived", "exempt"]
  .map((status) => {
    const chip = document.body.appendChild(document.createElement("span"));
    chip.className = `chip ${status}`;
    const { color, backgroundColor } = getComputedStyle(chip);
    const [a, b] = [color, backgroundColor].map((text) => {
      const [r, g, b] = text.match(/[\\d.]+/g).map((c) => ((Number(c) + 0.055) / 1.055) ** 2.4);
      return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
    });
    return Math.max(a / b, b / a);
  })"""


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
        expect(page.locator("dialog p")).to_contain_text("4 pairs")
        press(page, "Enter")
        expect(page.locator("#nothing")).to_be_visible()

        press(page, "m", "r")  # no pair is shown, so there is none to reject
        expect(page.locator("#coverage h2").first).to_have_text("issues: 6 of 6 covered")
        page.locator("#grid .declared").click()
        expect(page.locator("#standing .chip")).to_have_text("declared")

    claims = tracemend.link(**ISSUES).claims
    assert sorted(claims["status"]) == ["accepted"] * 7 + ["declared"]
    assert "Update the README" in with_status(claims, "accepted")["target_title"]


def test_a_weak_suggestion_does_not_hide_the_diagnosis(page):
    def set_scores(route):
        card = route.fetch().json()
        card["pairs"][0]["score"] = 0.5 if card["id"] == weak else 0.9
        route.fulfill(json=card)

    with served(**ISSUES) as server:
        server.session.reviews[0].update_diagnosis()
        weak = server.ids()[0]
        page.route("**/api/card", set_scores)
        visit(page, server)
        expect(page.locator("#standing .chip")).to_have_text("suggested")
        expect(page.locator("#diagnosis summary")).to_contain_text(re.compile(r"It .*\(\d+%"))
        expect(page.locator("#diagnosis li").first).to_be_visible()
        press(page, "a")
        expect(page.locator("#diagnosis summary")).to_be_visible()
        expect(page.locator("#diagnosis li").first).to_be_hidden()
        press(page, "p")
        expect(page.locator("#diagnosis")).to_be_hidden()  # it has its link
        page.unroute_all(behavior="wait")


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
        expect(page.locator("dialog .id")).to_have_text(["Pump.stop"])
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
        expect(page.locator("#partner .difference .code ins")).to_have_text("slowly=True")
        press(page, "a")
    claims = tracemend.link(**inputs).claims.filter(source="REQ-1")
    assert claims["target", "status", "target_lines"].rows() == [(stop, "accepted", "8-10")]


def test_each_tab_undoes_its_own_steps_and_is_told_of_the_other_s(open_tab):
    with served(**ISSUES) as shop:
        one, two = visit(open_tab(), shop), visit(open_tab(), shop)
        first, second, *_ = shop.ids()
        press(one, "a")
        two.keyboard.type("rr")  # the first is on the pair that was just accepted
        expect(two.locator("dialog p")).to_contain_text("accepted by dev-a")
        press(two, "Enter")
        assert [line[:2] for line in stored()] == [("accept", first)]

        press(two, "n", "r")
        one.reload()
        press(one)
        press(one, "u")
        expect(one.locator("#said")).to_contain_text(f"Undid “Accepted {first} · ")
        press(one, "u")
        expect(one.locator("#said")).to_contain_text("nothing to undo")
        assert shop.ids(show="decided") == [second]


def test_undo_says_what_became_of_a_bulk(page):
    with served(**ISSUES) as shop:
        visit(page, shop)
        offer = shop("above", least=0.5)["pairs"]
        answer(page, "b", "0.5")
        expect(page.locator("dialog p")).to_contain_text(re.compile(r"Expect \d+ to \d+ to be"))
        press(page, "Enter")
        tracemend.reject(*offer[0], by="dev-b", **ISSUES)
        press(page, "u")
        expect(page.locator("#said")).to_contain_text(f"{len(offer) - 1} undone, 1 stay")

        press(page, "a")
        answer(page, "b", "0.5")
        expect(page.locator("dialog p")).to_contain_text("The weakest")
        shop("bulk", pairs=shop("above", least=0.1)["pairs"])
        press(page, "Enter")
        expect(page.locator("#said")).to_contain_text("Accepted 0 pairs")
        lines = stored()
        press(page, "u")
        expect(page.locator("#said")).to_contain_text("left nothing to undo")
        assert stored() == lines


def test_a_decision_from_the_shell_is_never_replaced_without_a_question(page):
    with served(**REQUIREMENTS) as shop:
        visit(page, shop)
        press(page, "/", *"REQ-2", "Enter")
        answer(page, "A", "read the code")
        tracemend.reject("REQ-2", "accounts.py", reason="a stub", by="dev-b", **REQUIREMENTS)
        page.keyboard.press("Enter")
        expect(page.locator("dialog p")).to_contain_text(re.compile("rejected by dev-b.*a stub"))
        assert len(stored()) == 1
        page.click("[value=overrule]")
        press(page)
        assert shop.pair("REQ-2", "accounts.py")["note"].endswith(": read the code")

        tracemend.waive("REQ-2", reason="bought in", by="dev-b", **REQUIREMENTS)
        expect(page.locator("#diagnosis")).to_contain_text("bought in")
        page.keyboard.type("wa rare wish\n")
        expect(page.locator("dialog p")).to_contain_text("already waived by dev-b")
        page.keyboard.type("our extra\n")
        press(page)
        assert [line[0] for line in stored()] == ["reject", "accept", "waive"]
        press(page, "X")
        assert shop.ids(show="waived") == []


def test_reasons_that_are_typed_ahead_stay_whole_and_with_their_verdicts(page):
    with served(**ISSUES) as shop:
        visit(page, shop)
        first, second, third, fourth, *_ = shop.ids()
        release = hold_back(page, "waive")
        page.keyboard.type("wdocumentation fix\nwa duplicate\nRnot this\nA")
        page.keyboard.press("Enter")  # the field starts empty, so this stores nothing
        page.keyboard.press("Escape")
        page.keyboard.type("Aread it\n")
        release()
        press(page)
    lines = map(json.loads, DECISIONS.read_text().splitlines())
    assert [(line["verdict"], line["source"]["id"], line["reason"]) for line in lines] == [
        ("waive", first, "documentation fix"),
        ("waive", second, "a duplicate"),
        ("reject", third, "not this"),
        ("accept", fourth, "read it"),
    ]


def test_the_page_opens_on_a_suspect_link_and_keeps_each_place(page):
    write_levels()
    tracemend.accept("REQ-6", "tests:test_reset.py", by="dev-b")
    more = {"test_log.py": (EXAMPLE / "requirements.md").read_text().split("REQ-6")[1]}
    write_files("tests", {"test_reset.py": "def test_nothing(): ...\n"} | more)
    with served() as server:
        assert server.pair("needs:REQ-6", "tests:test_log.py", relation=1)["status"] == "suggested"
        visit(page, server)
        expect(page.locator("#relation :checked")).to_contain_text(re.compile("tests.*1 suspect"))
        press(page, "a")
        assert stored()[-1] == ("accept", "needs:REQ-6", "tests:test_reset.py")

        page.select_option("#show", "all")
        press(page, "n", "n", "j")
        place = page.locator("[aria-current] .id").all_text_contents()
        press(page, "t", "f", "t", "m", "m", "s", "s")
        assert page.locator("[aria-current] .id").all_text_contents() == place
        page.reload()
        press(page)
        assert page.locator("[aria-current] .id").all_text_contents() == place
        expect(page.locator("#show")).to_have_value("all")

        page.select_option("#show", "waived")
        page.locator("#elsewhere button", has_text="needs → code").click()
        expect(page.locator("#pairs .row")).to_have_count(8)


def test_the_page_goes_on_after_a_file_is_mended_or_edited(page):
    with served(**pump()) as server:
        visit(page, server)
        first = server.ids()[0]
        DECISIONS.parent.mkdir()
        DECISIONS.write_text("<<<<<<< HEAD\n")
        press(page, "n", "a")
        expect(page.locator("#error")).to_contain_text("a merge conflict")
        expect(page.locator(CURRENT)).to_have_text(first)
        press(page, "s")
        DECISIONS.unlink()
        expect(page.locator(CURRENT)).to_contain_text(".")  # a file, without another key
        expect(page.locator("#error")).to_be_hidden()
        press(page, "s", "a", "p")
        assert [line[:2] for line in stored()] == [("accept", first)]

        text = Path("requirements.csv").read_text()
        Path("requirements.csv").write_text(text.replace("shall", "shall never"))
        expect(page.locator("#subject")).to_contain_text("shall never")
        expect(page.locator("#standing .chip")).to_have_text("suspect")
        expect(page.locator("#subject .difference .prose ins")).to_have_text("never")

        lines = text.splitlines(keepends=True)
        Path("requirements.csv").write_text("".join(each for each in lines if first not in each))
        expect(page.locator(CURRENT)).not_to_have_text(first)
        page.keyboard.press("r")  # meant for the one that is gone
        expect(page.locator("dialog p")).to_contain_text("has changed")
        press(page, "Escape")

        answer(page, "l", "no such thing")
        expect(page.locator("dialog ol")).to_contain_text("Nothing among the targets matches")


def test_the_lines_that_a_reason_names_are_in_view_from_either_side(page):
    inputs = pump()
    filler = "".join(f"def step_{n}(valve):\n    return {n}\n\n" for n in range(150))
    code = Path("src/pump.py")
    code.write_text(f"# pump stop close valve reservoir empty\n{filler}{code.read_text()}{filler}")
    with served(**inputs) as server:
        reasons = server("comparison", id="REQ-1", partner="pump.py")["reasons"]
        first, *_, last = (str(each["lines"][0]) for each in reasons * 2 if each["lines"])
        visit(page, server)
        press(page, "/", *"REQ-1", "Enter")
        expect(page.locator("#partner .named").get_by_text(first, exact=True)).to_be_in_viewport()
        page.locator("#reasons .link").last.click()
        expect(page.locator("#partner .named").get_by_text(last, exact=True)).to_be_in_viewport()

        press(page, "s", "/", *"pump.py", "Enter")
        pane = page.locator("#subject")
        expect(pane.locator(".named").first).to_be_attached()
        before = pane.evaluate("pane => pane.scrollTop")
        press(page, "Space")
        assert pane.evaluate("pane => pane.scrollTop") > before


def test_a_cut_diff_names_its_other_files_and_the_page_fits_any_window(page, monkeypatch):
    monkeypatch.setattr(diffs, "_MAX_DIFF_LINES", 8)
    repo, folder = Repo("repo"), "src/main/java/org/example/shop/checkout/pricing"
    repo.commit("Apply discounts", {f"{folder}/{name}.java": "a\nb\nc\n" for name in "AB"})
    issues = write_jsonl("issues.jsonl", [{"id": f"{folder}/SHOP-1", "title": "Apply discounts"}])
    with served(issues=issues, commits=repo.path) as server:
        visit(page, server)
        assert page.locator("#partner .file").all_text_contents() == [
            f"{folder}/A.java",
            f"{folder}/B.java",
        ]
        expect(page.locator("#partner .facts")).to_contain_text("2024-01-01 10:00 UTC")
        cell, text = (page.locator(CURRENT + inner).bounding_box() for inner in ("", " bdi"))
        assert text["x"] < cell["x"]  # it is the start that is cut off
        for width in (1360, 1020, 700, 360):
            page.set_viewport_size({"width": width, "height": 700})
            for _ in ("queue", "matrix"):
                assert page.evaluate("document.documentElement.scrollWidth") <= width
                press(page, "m")
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            assert min(page.evaluate(CHIP_CONTRASTS)) >= 4.5
