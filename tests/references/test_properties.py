"""What holds of references in any message."""

import random

import polars as pl

from tracemend.core.artifacts import DECLARED_SCHEMA, Artifacts
from tracemend.references.extract import find_declared_links, mask_declared_links

ISSUES = Artifacts.from_columns({"id": ["12", "7", "SHOP-3", "SHOP-31"], "kind": ["issue"] * 4})
REQUIREMENTS = Artifacts.from_columns(
    {"id": ["REQ-1", "REQ-12", "REQ-2"], "kind": ["document"] * 3}
)

WORDS = ["fixes", "Closes:", "see", "Revert", "not", "the cart", "and", "Merge", "é", "1.2"]
SIGNS = [" ", " ", " ", ", ", "\n", "\n\n", " (", ") ", ' "', " `", " [", "] ", ": ", " - "]
CITATIONS = ["#12", "#7", "#99", "GH-7", "Bug 12", "SHOP-3", "shop-31", "SHOP-99", "AB#7"]
TAGS_AND_IDS = [
    "REQ-1",
    "REQ-12",
    "REQ-9",
    "@relation(REQ-2, scope=file)",
    "test_req_12",
    ":need:`REQ-1`",
]


def texts(references):
    """Each is judged alone, so one call tries them all, and a failure names the text's number."""
    rng, words = random.Random(0), WORDS + references
    return [
        "".join(rng.choice(words) + rng.choice(SIGNS) for _ in range(rng.randint(1, 10)))
        for _ in range(2000)
    ]


def targets(messages, kind):
    lines = [message.strip().partition("\n") for message in messages]
    return Artifacts.from_columns(
        {
            "id": [f"{number:040x}" for number in range(len(lines))],
            "kind": [kind] * len(lines),
            "title": [title.strip() for title, _, _ in lines],
            "body": [body.strip() for _, _, body in lines],
        }
    )


def declared(sources, citing):
    links = find_declared_links(sources, citing, DECLARED_SCHEMA.to_frame()).links
    return set(links.select("source", "target", "relation").rows())


def test_a_link_leads_to_an_issue_that_its_message_names():
    messages = texts(CITATIONS)
    for source, target, _ in declared(ISSUES, targets(messages, "commit")):
        assert source in ISSUES["id"]
        assert source in messages[int(target, 16)].upper()


def test_a_message_declares_the_same_whatever_stands_beside_it():
    messages = texts(CITATIONS)
    commits = targets(messages, "commit")
    is_even = pl.int_range(pl.len()) % 2 == 0
    apart = declared(ISSUES, commits.filter(is_even)) | declared(ISSUES, commits.filter(~is_even))
    assert apart == declared(ISSUES, commits)


def test_line_ends_and_a_signature_change_no_link():
    messages = texts(CITATIONS)
    signed = [
        f"{m.strip() or 'Tidy'}\n\nSigned-off-by: dev-a".replace("\n", "\r\n") for m in messages
    ]
    assert declared(ISSUES, targets(signed, "commit")) == declared(
        ISSUES, targets(messages, "commit")
    )


def test_a_masked_message_declares_nothing():
    messages = texts(CITATIONS)
    assert not declared(*mask_declared_links(ISSUES, targets(messages, "commit")))


def test_masked_code_declares_nothing():
    files = texts(TAGS_AND_IDS)
    assert not declared(*mask_declared_links(REQUIREMENTS, targets(files, "document")))


def test_these_texts_do_declare():
    assert len(declared(ISSUES, targets(CITATIONS, "commit"))) == 7
    assert len(declared(REQUIREMENTS, targets(TAGS_AND_IDS, "document"))) >= 4
