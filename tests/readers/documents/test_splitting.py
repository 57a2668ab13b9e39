import json
from pathlib import Path

import docx
import pytest
import xlsxwriter
from docx.enum.style import WD_STYLE_TYPE
from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from tracemend.core.errors import InputError
from tracemend.readers.documents.reader import read_documents

SPEC = """\
---
title: Shop
---
# Shop

An introduction.

## REQ-1 Login

Users log in.

```sh
# REQ-9 is only a comment
```

### REQ-1.1: Lockout
Three tries.
### REQ-1 Rationale
Safety.

Logout (REQ-2)
--------------
Users log out.

## Glossary
Words.
"""


def write(name, text):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(text.encode())
    return Path(name)


def read(path, **options):
    return read_documents(Path(path), **options).rows.select("id", "title", "body", "line").rows()


def workbook(name, **sheets):
    with xlsxwriter.Workbook(name) as book:
        for title, rows in sheets.items():
            sheet = book.add_worksheet(title)
            for at, row in enumerate(rows):
                sheet.write_row(at, 1, row)
            if title == "Hidden":
                sheet.hide()
    return Path(name)


def word(name, *paragraphs):
    document = docx.Document()
    for style in ("Requirement", "toc 1"):
        document.styles.add_style(style, WD_STYLE_TYPE.PARAGRAPH)
    document.styles["Requirement"].base_style = document.styles["Heading 2"]
    for style, text in paragraphs:
        document.add_paragraph(text, style)
    document.save(name)
    return document


@pytest.mark.parametrize("given", ["docs", "docs/spec.md"])
def test_markdown_by_id(given):
    write("docs/spec.md", SPEC)
    login = (
        "Users log in.\n\n```sh\n# REQ-9 is only a comment\n```\n\n\n\n### REQ-1 Rationale\nSafety."
    )
    assert read(given) == [
        ("REQ-1", "Login", login, 10),
        ("REQ-1.1", "Lockout", "Three tries.", 17),
        ("REQ-2", "Logout", "Users log out.", 23),
    ]
    documents = read_documents(Path(given))
    assert documents.rows["paths"].to_list() == [["spec.md"]] * 3
    assert documents.skipped == {"passages outside any requirement": 2}
    assert read(given, split="file") == [("spec.md", "", SPEC, 1)]


@pytest.mark.parametrize(
    "heading",
    [
        "**SRS_4.2** Log in",
        "3.1 [SRS_4.2] Log in",
        "Requirement SRS_4.2 \N{EN DASH} Log in",
        "SRS\\_4.2. Log in",
        "Log in {#SRS_4.2}",
        '<a id="x"></a>`SRS_4.2`: [Log in](login.md) ##',
    ],
)
def test_where_an_id_can_stand(heading):
    assert read(write("a.md", f"## {heading}\ntext")) == [("SRS_4.2", "Log in", "text", 2)]


def test_headings_without_ids_divide_only_a_file_given_by_name():
    write("docs/spec.md", "Intro\n# Shop\n## Login page\na\n## Login page\nb\n## Città, 登录?\n")
    expected = [
        ("spec.md", "", "Intro", 1),
        ("spec.md#login-page", "Login page", "a", 4),
        ("spec.md#login-page-1", "Login page", "b", 6),
        ("spec.md#città-登录", "Città, 登录?", "", 7),
    ]
    assert read("docs/spec.md") == read("docs", split="heading") == expected
    assert [row[0] for row in read("docs")] == ["spec.md"]


def test_one_id_among_many_headings_does_not_take_over():
    write("docs/a.md", "# A\na\n# B\nb\n# C\nc\n# RS-232 cables\nd\n")
    assert [row[0] for row in read("docs")] == ["a.md"]


def test_a_file_named_after_its_one_requirement_stays_whole():
    write("docs/REQ-1.md", "# REQ-1 Login\ntext")
    write("docs/logout.md", "# REQ-2 Logout\ntext")
    assert [row[0] for row in read("docs")] == ["REQ-1.md", "REQ-2"]


@pytest.mark.parametrize("name", ["spec.rst", "spec.txt"])
def test_rest(name):
    text = (
        "======\n Shop\n======\n\nUC1 ``Login``\n======\n\nLike so::\n\n   UC9 No\n   ======\n\n"
        "----\n\nDetail\n------\nMore.\n\nUC2 Logout\n==========\nBye.\n"
    )
    assert read(write(name, text)) == [
        ("UC1", "Login", "Like so::\n\n   UC9 No\n   ======\n\n----\n\nDetail\n------\nMore.", 8),
        ("UC2", "Logout", "Bye.", 21),
    ]


def test_word_is_told_by_its_content():
    word(
        "spec.1",
        ("toc 1", "REQ-1 Login\t2"),
        ("Heading 1", "Shop"),
        ("Heading 2", "REQ\N{NON-BREAKING HYPHEN}1\tLogin"),
        ("Normal", "Users log in."),
        ("Requirement", "REQ-2 Logout"),
        ("List Bullet", "At once."),
    )
    assert read("spec.1") == [
        ("REQ-1", "Login", "Users log in.", None),
        ("REQ-2", "Logout", "At once.", None),
    ]
    assert read("spec.1", split="file")[0][2].startswith("Shop\nREQ")


def test_word_keeps_tables_notes_and_insertions():
    document = word("spec.docx", ("Heading 1", "Login"), ("Normal", "Within "))
    for run in (
        "<w:del {}><w:r><w:delText>5</w:delText></w:r></w:del>",
        "<w:ins {}><w:r><w:t>2 s</w:t></w:r></w:ins>",
        '<w:r {}><w:footnoteReference w:id="1"/></w:r>',
    ):
        document.paragraphs[-1]._p.append(parse_xml(run.format(nsdecls("w"))))
    notes = (
        f'<w:footnotes {nsdecls("w")}><w:footnote w:id="1"><w:p><w:r><w:t>median</w:t></w:r></w:p>'
        "</w:footnote></w:footnotes>"
    )
    part = Part(PackURI("/word/footnotes.xml"), CONTENT_TYPE.WML_FOOTNOTES, notes.encode())
    document.part.relate_to(part, RELATIONSHIP_TYPE.FOOTNOTES)
    document.add_table(1, 1).cell(0, 0).text = "In a cell."
    document.save("spec.docx")
    body = "Within 2 s (median)\nIn a cell."
    assert read("spec.docx") == [("spec.docx#login", "Login", body, None)]


@pytest.mark.parametrize("given", ["docs", "docs/list.csv"])
def test_csv(given):
    write("docs/list.csv", 'Export\nReq ID;Name;Text;Owner\nR1;Login;"a\r\nb";Ann\n7.0;;c;\nR3\n')
    assert read(given) == [("R1", "Login", "a\nb", 3), ("7", "", "c", 5)]
    documents = read_documents(Path(given))
    assert documents.columns == {"id": "Req ID", "title": "Name", "body": "Text"}
    assert (documents.ignored, documents.skipped) == (["Owner"], {"rows without text": 1})


def test_json_lines_are_told_by_their_content():
    rows = [{"id": 1, "text": "a"}, {"id": "REQ-2", "text": "b\nc"}]
    write("docs/export.dat", "\n".join(map(json.dumps, rows)))
    assert read("docs") == [("1", "", "a", 1), ("REQ-2", "", "b\nc", None)]


def test_every_sheet_of_requirements_is_read():
    path = workbook(
        "book.bin",
        Cover=[["Shop"]],
        System=[["Version 2"], [], ["ID", "Description"], [12, "Log in."], [], [1.5, "Log out."]],
        Empty=[],
        Software=[["Key", "Summary"], ["SW-1", "Hash"]],
        Hidden=[["ID", "Text"], [12, "An old copy."]],
    )
    assert read(path) == [
        ("12", "", "Log in.", None),
        ("1.5", "", "Log out.", None),
        ("SW-1", "Hash", "", None),
    ]
    assert read_documents(path).skipped == {
        "hidden sheets": 1,
        "sheets without id and text columns": 1,
    }
    assert "12\tLog in." in read(path, split="file")[0][2]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([["Item", "Price"], ["tea", 3]], "no sheet has a column of ids"),
    ],
)
def test_bad_workbooks(rows, message):
    with pytest.raises(InputError, match=message):
        read(workbook("book.xlsx", Main=rows))


@pytest.mark.parametrize(
    ("name", "text", "split", "message"),
    [
        ("a.csv", "Nr.,Anforderung\n1,a\n", "auto", "no id column"),
        ("a.csv", "id,Anforderung\n1,a\n", "auto", "no text column among 'id, Anforderung'"),
        ("a.csv", "Test ID,Req ID,Text\n1,2,a\n", "auto", "both 'Req ID' and 'Test ID' could be"),
        ("a.csv", "id,text\n", "auto", "a header with no rows"),
        ("a.md", "Only prose.", "heading", "no headings to divide it by"),
        ("a.pdf", "%PDF-1.7", "auto", "PDF"),
    ],
)
def test_bad_files(name, text, split, message):
    with pytest.raises(InputError, match=message):
        read(write(name, text), split=split)


@pytest.mark.parametrize("name", ["a.docx", "a.xlsx"])
@pytest.mark.parametrize("given_alone", [True, False])
def test_damaged_office_files(name, given_alone):
    word("a.docx", ("Normal", "text"))
    workbook("a.xlsx", Main=[["ID", "Text"], [1, "a"]])
    whole = Path(name).read_bytes()
    write("docs/other.txt", "text")
    Path("docs", name).write_bytes(whole[: len(whole) // 2])
    with pytest.raises(InputError, match=f"{name}: a damaged"):
        read(f"docs/{name}" if given_alone else "docs")
