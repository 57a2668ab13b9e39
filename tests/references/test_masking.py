import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.repos import Repo
from tracemend.core.artifacts import Artifacts
from tracemend.readers.project import read_inputs
from tracemend.references.masking import mask_references

IDS = ["731", "SHOP-731", "SHOP2-731"]
REFERENCES = [
    "#731", "GH-731", "gh#731", "acme/web#731", "AB#731", "Bug 731", "issue: 731", "shop-731",
    "SHOP2-731", "https://github.com/acme/web/issues/731", "https://x.test/browse/SHOP-731",
    "https://x.test/show_bug.cgi?id=731", "https://x.test/acme/_workitems/edit/731",
    "https://x.test/acme/web/-/work_items/731",
]  # fmt: skip
IN_CODE = ["SHOP_731", "testShop731", "test_issue_731", "test_gh731", "Bug731Test"]


def masked_subject(subject, ids=IDS):
    commits = Artifacts.from_columns({"id": ["a"], "title": [subject]})
    return mask_references(Artifacts.from_columns({"id": ids}), commits)[1]["title"].item()


def test_no_reference_is_left_in_any_text():
    everything = "\n".join(f"cart {form} total" for form in REFERENCES + IN_CODE)
    repo = Repo("web")
    repo.commit(everything, {f"tests/{name}.py": everything for name in ["SHOP-731", *IN_CODE]})
    Path("issues.csv").write_text("id,title\n" + "".join(f'{i},"{everything}"\n' for i in IDS))
    loaded = read_inputs({"issues": "issues.csv", "commits": repo})

    issues, commits = mask_references(loaded.sources, loaded.targets)

    title, body, diff, paths = commits.table.select("title", "body", "diff", "paths").row(0)
    for text in (title, body, diff, *issues["title"]):
        assert re.search("cart .* total", text)
        assert "731" not in text
    assert len(paths) == 6
    assert "731" not in "".join(paths)
    assert issues["id"].to_list() == IDS


@pytest.mark.parametrize(
    "subject", ["[SHOP-731] Add the cart", "Add the cart (#731)", "Add the cart fixes: #731"]
)
def test_nothing_shows_where_a_reference_stood(subject):
    assert masked_subject(subject).strip() == "Add the cart"


def test_other_numbers_stay():
    subject = "Hash UTF-8 with SHA-256 in 1.2.3, up to 731 bytes high2"
    assert masked_subject(subject) == subject


@settings(derandomize=True, database=None, deadline=None, max_examples=50)
@given(st.lists(st.sampled_from([*REFERENCES, "fixes", "(", ")", "café", "\n"])).map(" ".join))
def test_no_mix_of_references_survives(message):
    assert "731" not in masked_subject(message)
