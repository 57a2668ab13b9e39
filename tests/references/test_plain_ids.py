import pytest

from tracemend.core.artifacts import DECLARED_SCHEMA, Artifacts
from tracemend.references.extract import find_declared_links
from tracemend.references.plain_ids import find_plain_ids, mask_plain_ids


def files(bodies, **columns):
    given = {"id": list(bodies), "body": list(bodies.values()), "paths": [[p] for p in bodies]}
    return Artifacts.from_columns(given | {"kind": ["document"] * len(bodies)} | columns)


def requirements(*ids, **columns):
    return files(dict.fromkeys(ids, "text"), **{"paths": [["spec.md"]] * len(ids)} | columns)


def links_to(sources, targets):
    return find_declared_links(sources, targets, DECLARED_SCHEMA.to_frame()).links


def named(sources, text):
    return links_to(sources, files({"app.py": text}))["source"].to_list()


@pytest.mark.parametrize(
    "text",
    [
        "# REQ-12",
        "See [REQ-12].",
        "@covers(REQ_12)",
        "def test_req_12_login():",
        "void testReq12Login()",
        "TEST_REQ_12",
        "REQ_12_TIMEOUT = 3",
        "# implements req-11, req-12",
        "实现REQ-12的登录",
        "REQ\N{NON-BREAKING HYPHEN}12",
    ],
)
def test_an_id_mention_declares_a_link_and_is_masked(text):
    sources = requirements("REQ-12")
    assert named(sources, text) == ["REQ-12"]
    assert "12" not in mask_plain_ids(sources, files({"app.py": text}))[1]["body"].item()


@pytest.mark.parametrize(
    "text",
    [
        "REQ-120 REQ-1 REQ-012",
        "REQ-12.1 REQ_12_1 REQ-12b REQ-12B REQ-12.a REQ-12abc",
        "FREQ-12 SYS-REQ-12 SW_REQ_12",
        "req_12 = Request(); req12.send(); newReq12",
        "def test_freq_12(): pass",
        "def test_req_120(): pass",
        'class="pr-2"',
        "return R-1 + R1",
        "46 login UTF-8 EC2",
    ],
)
def test_a_lookalike_declares_nothing(text):
    sources = requirements("REQ-12", "PR-2", "R-1", "46", "login", "UTF-8", "EC2")
    assert named(sources, text) == []


def test_ids_of_other_shapes():
    ids = ["REQ-12A", "REQ001", "SRS_4.2", "SYS-NAV-003", "UC1", "UC2"]
    text = "REQ-12A, REQ001, SRS_4_2, test_sys_nav_003, UC1/UC2"
    assert named(requirements(*ids, "REQ-12", "SRS_4", "NAV-003"), text) == ids


def test_a_link_says_where_it_stands():
    targets = files(
        {"a.py": "\n\nREQ-1\nREQ-1", "D-1": "\nREQ-1", "D-2": "", "abc123": "REQ-1"},
        line=[1, 40, 50, None],
        title=["", "", "Refines REQ-1", ""],
        kind=["document", "document", "document", "commit"],
    )
    links = links_to(requirements("REQ-1"), targets)
    assert links.schema == DECLARED_SCHEMA
    assert links.rows() == [
        ("REQ-1", "D-1", "implements", "line 41", False),
        ("REQ-1", "D-2", "implements", "title", False),
        ("REQ-1", "a.py", "implements", "line 3", False),
        ("REQ-1", "abc123", "implements", "message", False),
    ]


@pytest.mark.parametrize(
    ("path", "code", "relation"),
    [
        ("tests/login.py", "", "verifies"),
        ("login_test.go", "", "verifies"),
        ("LoginTest.java", "", "verifies"),
        ("login.spec.ts", "", "verifies"),
        ("Login.java", "  @Test", "verifies"),
        ("latest/contest.py", "", "implements"),
        ("spec/design.md", "", "implements"),
    ],
)
def test_tests_verify(path, code, relation):
    links = find_plain_ids(requirements("REQ-1"), files({path: f"REQ-1\n{code}"})).links
    assert links["relation"].item() == relation


def test_a_file_name_is_an_id_if_it_is_unique():
    sources = files(dict.fromkeys(["a/REQ-1.md", "a/REQ-2.md", "b/REQ-2.md", "SRS_5.1"], "text"))
    assert named(sources, "REQ-1 REQ-2 SRS_5.1") == ["SRS_5.1", "a/REQ-1.md"]


def test_nothing_links_to_itself():
    targets = files({"docs/REQ-1.md": "# REQ-1", "tests/REQ-1.md": "Try REQ-1"})
    assert (
        find_plain_ids(files({"REQ-1.md": "# REQ-1"}), targets).links["target"].item()
        == "tests/REQ-1.md"
    )
    assert find_plain_ids(
        requirements("REQ-1"), files({"docs/spec.md": "# REQ-1"})
    ).links.is_empty()
    both = requirements("REQ-1", "REQ-2", body=["REQ-1 needs REQ-2", "REQ-2"])
    assert find_plain_ids(both, both).links.select("source", "target").rows() == [
        ("REQ-2", "REQ-1")
    ]


def test_an_id_in_two_inputs_means_the_one_with_the_targets_name():
    sources = requirements("api:R-10", "web:R-10", "web:R-20", collection=["api", "web", "web"])
    targets = files({"api:a.py": "R-10 R-20", "b.py": "R-10"}, collection=["api", None])
    assert find_plain_ids(sources, targets).links.select("source", "target").rows() == [
        ("api:R-10", "api:a.py"),
        ("web:R-20", "api:a.py"),
    ]


def test_masking_keeps_lines_and_other_words():
    sources = requirements("REQ-1", title=["Like REQ-2"])
    targets = files({"a.py": "x\nREQ-1,REQ-2\ntest_req_1_login testReq1Login freq1 req\n1"})
    sources, targets = mask_plain_ids(sources, targets)
    assert sources["title"].item() == "Like  "
    assert targets["body"].item() == "x\n , \ntest_ _login test Login freq1 req\n1"


def test_without_distinctive_ids_nothing_happens():
    sources, targets = requirements("46"), files({"a.py": "46"})
    assert find_plain_ids(sources, targets).links.equals(DECLARED_SCHEMA.to_frame())
    assert mask_plain_ids(sources, targets) == (sources, targets)


WORD_IDS = ("REQ-LOGIN", "REQ-LOGIN-FAILS", "comp_req__kvs__key", "LOGIN", "req_login", "REQ-7")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("# Implements REQ-LOGIN, REQ-7.", ["REQ-7", "REQ-LOGIN"]),
        ("# REQ-LOGIN-FAILS", ["REQ-LOGIN-FAILS"]),
        ('@properties(verifies=["comp_req__kvs__key"])', ["comp_req__kvs__key"]),
        ("# REQ-LOGIN-SLOW, SYS-REQ-LOGIN, comp_req__kvs__key_length", []),
        ("req_login = LOGIN", []),
    ],
)
def test_an_id_of_words_is_a_tag_if_its_start_sets_it_apart(text, expected):
    sources = requirements(*WORD_IDS)
    assert named(sources, text) == expected
    masked = mask_plain_ids(sources, files({"app.py": text}))[1]["body"].item()
    assert not any(id in masked for id in expected)


def test_an_id_of_words_in_a_note_is_only_mentioned():
    links = links_to(requirements(*WORD_IDS), files({"app.py": "# TODO: REQ-LOGIN"}))
    assert links.select("source", "relation").rows() == [("REQ-LOGIN", "mentions")]
