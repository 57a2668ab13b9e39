import io
from dataclasses import replace
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import pytest
from lxml import etree

from tests.readers.tools.projects import CODE, declared, export, items, reqif, run, write_project
from tracemend.core import limits
from tracemend.core.errors import InputError
from tracemend.readers.documents.reader import read_documents

SYSTEM = {
    "_head": {"ReqIF.ForeignID": "1", "ReqIF.ChapterName": "Accounts"},
    "_login": {
        "ReqIF.ForeignID": "2",
        "ReqIF.Name": "Login",
        "ReqIF.Text": "<x:p>Users\n log <x:b>in</x:b>:</x:p><x:ul><x:li>é &lt; 3</x:li></x:ul>",
        "Safety class": "C",
    },
    "_cart": {"ReqIF.ForeignID": "3", "ReqIF.Text": "A cart holds items."},
    "_gone": {"ReqIF.ForeignID": "4", "ReqIF.Text": "Old.", "ReqIF.ForeignDeleted": "true"},
}
SOFTWARE = {
    "_hash": {"ReqIF.ForeignID": "2", "ReqIF.Text": "Hash passwords."},
    "_salt": {"ReqIF.ForeignID": "3", "ReqIF.Text": "Salt them."},
}


def zipped(files):
    buffer = io.BytesIO()
    with ZipFile(buffer, "w", ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def test_objects_are_read_as_the_tool_shows_them():
    write_project({"a.reqif": reqif(SYSTEM, [("_cart", "_login", "Satisfies")], prefix="SYS-")})
    found = items("a.reqif")
    assert [(i["id"], i["title"], i["body"], i["cites"]) for i in found.values()] == [
        ("SYS-2", "Login", "Users log in:\né < 3", []),
        ("SYS-3", "", "A cart holds items.", [("SYS-2", None)]),
    ]
    assert found["SYS-2"]["attributes"] == {"Safety class": "C", "IDENTIFIER": "_login"}
    assert read_documents(Path("a.reqif")).skipped == {"deleted objects": 1, "headings": 1}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_the_encoding_that_the_file_names_is_used(encoding):
    name = {"cp1252": "windows-1252"}.get(encoding, encoding.removesuffix("-sig"))
    write_project({"a.reqif": reqif(SYSTEM).replace("UTF-8", name).encode(encoding)})
    assert "é" in items("a.reqif")["2"]["body"]


def test_attributes_with_other_names_are_the_text_unless_columns_are_chosen():
    write_project({"a.xml": reqif({"_a": {"Kennung": "A-1", "Inhalt": "Anmelden"}})})
    assert items("a.xml")["_a"]["body"] == "A-1\nAnmelden"
    chosen = items("a.xml", columns={"id": "kennung", "body": "Inhalt", "closed": "Done"})
    assert chosen["A-1"]["body"] == "Anmelden"


def test_modules_that_number_alike_are_kept_apart_and_linked_across_an_archive():
    software = reqif(SOFTWARE, [("_hash", "_login", "verifies")])
    write_project({"a.reqifz": zipped({"sys.reqif": reqif(SYSTEM), "sw/sw.reqif": software})})
    assert items("a.reqifz")["Of _hash/2"]["cites"] == [("Of _cart/2", "verifies")]


def test_a_relation_crosses_files_by_its_identifier_and_never_by_an_equal_number():
    relations = [("_hash", "_login", "Satisfies"), ("_hash", "_salt", "Refines")]
    write_project({"sys.reqif": reqif(SYSTEM), "sw.reqif": reqif(SOFTWARE, relations)})
    assert declared("sys.reqif", "sw.reqif") == [("2", "2", "implements")]


def test_a_large_file_in_a_folder_is_not_skipped():
    write_project({"spec/a.reqif": reqif({"_a": {"ReqIF.Text": "word " * 500_000}})})
    assert list(items("spec")) == ["_a"]


ENTITIES = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "not valid XML"),
        (reqif(SYSTEM)[:900], r"not valid XML \(.*line"),
        ("<RIF/>", "not ReqIF"),
        (f'<!DOCTYPE a [<!ENTITY e0 "x">{ENTITIES}]><REQ-IF a="&e9;"/>', "limit of|DOCTYPE"),
        ('<!DOCTYPE a [<!ENTITY e SYSTEM "other.txt">]><REQ-IF>&e;</REQ-IF>', "DOCTYPE"),
        ("<REQ-IF>" + "<a>" * 5000 + "</a>" * 5000 + "</REQ-IF>", "levels for nesting"),
        (zipped({"a.txt": "x"}), "no .reqif file"),
        (zipped({"a.reqif": reqif(SYSTEM)})[:300], "damaged archive"),
        (
            zipped({"a.reqif": " " * 600_000, "b.reqif": " " * 600_000}),
            "limit of 1 MB for what an archive",
        ),
    ],
    ids=range(9),
)
def test_what_cannot_be_read_is_refused(content, message, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED", replace(limits.UNPACKED, maximum=limits.MB))
    write_project({"a.reqif": content, "other.txt": "text"})
    with pytest.raises(InputError, match=message):
        items("a.reqif")


@pytest.mark.parametrize("member", ["word/document.xml", "xl/workbook.xml"])
def test_office_files_have_the_same_limit(member, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED", replace(limits.UNPACKED, maximum=limits.MB))
    write_project({"spec": zipped({member: " " * 2_000_000})})
    with pytest.raises(InputError, match="limit of 1 MB for what an archive"):
        items("spec")


ODD = "src/<a> & [b].py"
LINKS = [("2", "login.py"), ("2", ODD[4:]), ("3", "login.py")]


def test_links_to_files_are_added_to_a_copy_and_read_back():
    write_project({**CODE, ODD: "x = 1", "a.reqif": reqif(SYSTEM)})
    written = export("reqif", "b.reqif", LINKS, sources="a.reqif", targets="src")
    assert (written.added, written.already_present) == (3, 0)
    assert Path("a.reqif").read_text() == reqif(SYSTEM)
    assert [link[:2] for link in declared("b.reqif", "src")] == sorted(LINKS)

    again = export("reqif", "c.reqif", LINKS, sources="b.reqif", targets="src")
    assert (again.added, again.already_present) == (0, 3)
    assert Path("c.reqif").read_bytes() == Path("b.reqif").read_bytes()

    def own_elements(name):
        root = etree.parse(name).getroot()
        for added in root.xpath("//*[starts-with(@IDENTIFIER, 'tracemend')]"):
            added.getparent().remove(added)
        return [
            (e.tag, e.items(), (e.text or "").strip())
            for e in root.iter()
            if "RELATIONS" not in e.tag
        ]

    assert own_elements("b.reqif") == own_elements("a.reqif")


def test_an_archive_keeps_its_other_members():
    members = {"sw.reqif": reqif(SOFTWARE), "picture.png": b"\x89PNG"}
    write_project({"in/sys.reqif": reqif(SYSTEM), "in/sw.reqifz": zipped(members)})
    export("reqif", "out", [("2", "3", "verifies")], sources="in/sys.reqif", targets="in/sw.reqifz")
    assert declared("out/sys.reqif", "out/sw.reqifz") == [("2", "3", "verifies")]
    with ZipFile("out/sw.reqifz") as archive:
        assert archive.read("picture.png") == b"\x89PNG"


def test_the_schema_and_the_reference_library_accept_the_copy():
    write_project({**CODE, ODD: "x = 1", "a.reqif": reqif(SYSTEM)})
    export("reqif", "b.reqif", LINKS, sources="a.reqif", targets="src")
    report = run("reqif", "validate", "--use-reqif-schema", "b.reqif")
    assert "0 errors, 0 schema issues found, 0 semantic issues" in report
