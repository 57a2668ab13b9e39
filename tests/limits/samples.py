"""A small sound file of each format, and the way to its reader."""

import gzip
import io
import json
from datetime import UTC, datetime
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import docx
import xlsxwriter

import tracemend
from tests.readers.documents.pdfs import lines, pdf
from tests.readers.tools.projects import reqif
from tracemend.decisions.store import Decision, DecisionStore, Fingerprint
from tracemend.models.storage import saved_model_name
from tracemend.readers.config import CONFIG_FILE, merge_options, read_config
from tracemend.readers.levels import Levels
from tracemend.readers.results.reports import read_cases


def zipped(members):
    with ZipFile(data := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(ZipInfo(name), content, ZIP_DEFLATED, compresslevel=1)
    return data.getvalue()


def unzipped(data):
    with ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def workbook(rows, **cells):
    with xlsxwriter.Workbook(data := io.BytesIO(), {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        for row, texts in enumerate(rows):
            for column, text in enumerate(texts):
                sheet.write_string(row, column, text)
        for address, text in cells.items():
            sheet.write(address, text, book.add_format({"bold": True}))
    return zipped(unzipped(data.getvalue()) | {"docProps/core.xml": "<undated/>"})


def word():
    document = docx.Document()
    document.add_heading("REQ-1 Login")
    document.add_paragraph("Users log in.")
    document.save(data := io.BytesIO())
    # The template's styles take longer to parse than all else.
    styles = f'<w:styles {docx.oxml.ns.nsdecls("w")}><w:style w:styleId="Heading1">'
    styles += '<w:name w:val="heading 1"/></w:style></w:styles>'
    parts = {"word/styles.xml": styles, "word/stylesWithEffects.xml": styles}
    return zipped(unzipped(data.getvalue()) | parts)


def read(path):
    """With the reader that the start of the file's name asks for."""
    path = Path(path)
    match role := path.name.partition(".")[0]:
        case "tracemend":
            config = read_config(CONFIG_FILE)
            return merge_options({}, config), "levels" in config and Levels.from_config(config)
        case "results":
            return list(read_cases(path))
        case "decisions":
            return DecisionStore(path).read()
        case "model":
            return saved_model_name(path)
        case "links":
            Path("cited.csv").write_text("id,title\n12,Cart\n")
            return tracemend.inspect(issues="cited.csv", links=path).artifacts
        case _:
            return tracemend.inspect(**{role: path}).artifacts


ISSUES = [
    ["id", "title", "body", "created", "labels"],
    ["12", "Cart", "It is\nempty", "2024-03-22 07:59", "bug"],
    ["13", "Search", "", "23/Mar/24", ""],
]
CSV = 'id,title,body,created\n12,Cart,"It is\nempty",2024-03-22 07:59\n13,Search,,23.03.2024\n'
PERSON = {"login": "dev-a"}
PARAGRAPH = {"type": "paragraph", "content": [{"type": "text", "text": "Slow", "marks": [{}]}]}
GITHUB = [
    {"number": 12, "title": "Cart", "user": PERSON, "closed_at": "2024-03-22T07:59:00Z",
     "labels": [{"name": "bug"}], "comments": [{"body": "Seen"}], "milestone": {"title": "1.0"},
     "events": [{"event": "closed", "commit_id": "a1"}], "html_url": "https://x.y/a/issues/12"},
    {"number": 13, "title": "Mend", "head": {"ref": "mend"}, "merged_at": "2024-03-22T08:00:00Z",
     "reviews": [{"user": PERSON, "state": "APPROVED"}], "commits": [{"sha": "a1"}],
     "closes": [12]},
]  # fmt: skip
FIELDS = {
    "summary": "Cart",
    "description": {"content": [PARAGRAPH]},
    "fixVersions": [{"name": "1"}],
}
JIRA = {"issues": [{"key": "SHOP-1", "self": "https://x.test/rest/api/3/1", "fields": FIELDS}]}
COMMIT = {"sha": "a1", "message": "Mend", "date": 1711094340, "files": ["a.py"], "parents": ["a0"]}
NEED = {"title": "Login", "type": "req", "content": "Log in.", "links": ["R_2"], "tags": ["a"]}
NODE = {
    "_NODE_TYPE": "REQUIREMENT",
    "UID": "R-1",
    "TITLE": "Login",
    "RELATIONS": [{"VALUE": "R-2"}],
}
REQIF = reqif(
    {"a": {"ReqIF.Text": "<x:p>Log in.</x:p>"}, "b": {"Title": "Cart"}}, [("a", "b", "to")]
)
ACCEPTED = Decision(
    "accept",
    "dev-a",
    datetime(2025, 3, 1, tzinfo=UTC),
    Fingerprint("s", "0"),
    Fingerprint("t", "1"),
)

_SAMPLES = {
    "issues.csv": CSV,
    "issues.csv.gz": gzip.compress(CSV.encode(), mtime=0),
    "issues.xlsx": workbook(ISSUES),
    "issues.github.json": json.dumps(GITHUB),
    "issues.jira.json": json.dumps(JIRA),
    "issues.azure.csv": "ID,Work Item Type,Title,Description\n4,Bug,Cart,<div>a &lt; b</div>\n",
    "issues.jira.xml": "<rss><channel><item><key>SHOP-1</key><summary>Cart</summary>"
    "<description>&lt;p&gt;Empty&lt;/p&gt;</description><labels><label>a</label></labels>"
    "<created>Fri, 22 Mar 2024 08:59:00 +0100</created></item></channel></rss>",
    "issues.bugzilla.xml": "<bugzilla><bug><bug_id>1</bug_id><short_desc>Slow</short_desc>"
    "<long_desc><thetext>Steps</thetext></long_desc></bug></bugzilla>",
    "commits.jsonl": json.dumps(COMMIT),
    "links.csv": "source,target,relation\n12,a1,fixes\n",
    "sources.csv": "id,text,parent\nREQ-1,Users log in.,SYS-1\n",
    "sources.md": "---\na: b\n---\n# Shop\n## REQ-1 Login\nLog in.\n## Cart (REQ-2)\n> A *cart*.",
    "sources.oft.md": "## Login\n`req~login~2`\n\nLog in.\n\nCovers:\n- feat~shop~1\n",
    "sources.rst": "Shop\n====\n\n.. req:: Login\n   :id: R_1\n   :links: R_2\n\n   Log in.\n",
    "sources.docx": word(),
    "sources.pdf": pdf(
        lines("REQ-1: Users shall log in with a pass-", "word."),
        lines("ID", "REQ-2") + lines("Text", "Log out.", x=200) + lines("2", y=760),
    ),
    "sources.xlsx": workbook([["id", "text"], ["REQ-1", "Users log in."]]),
    "sources.adoc": "== REQ-1 Login\n\n* Log in.\n\n|===\n|ID |Text\n|REQ-2 |Out.\n|===\n",
    "sources.html": "<h2>REQ-1 Login</h2><ul><li>Log in.</ul><table><tr><td>REQ-2<td>Out.</table>",
    "sources.trlc": "package Shop\n\nsection \"A\" {\n  Requirement Login {\n"
    "    text = '''Log in.'''\n    parent = [Shop.Go@2]\n  }\n}\n",
    "sources.reqif": REQIF,
    "sources.reqifz": zipped({"a.reqif": REQIF}),
    "sources.sdoc": "[DOCUMENT]\nTITLE: Shop\n\n[REQUIREMENT]\nUID: R-1\nSTATEMENT: >>>\nLog in.\n"
    "<<<\nRELATIONS:\n- TYPE: Parent\n  VALUE: R-2\n",
    "sources.sdoc.json": json.dumps({"DOCUMENTS": [{"NODES": [NODE]}]}),
    "sources.needs.json": json.dumps({"versions": {"1": {"needs": {"R_1": NEED}}}}),
    "sources.yml": "active: true\nnormative: true\nlinks:\n- SYS1: abc\nreferences:\n- path: a.py\n"
    "ref: log_in\ntext: |\n  Log in.\n",
    "results.xml": '<testsuite name="s"><testcase name="a"><properties><property name="id" '
    'value="T-1"/></properties><failure/></testcase></testsuite>',
    "results.trx": '<TestRun><Results><UnitTestResult testId="1" testName="a" outcome="Failed"/>'
    '</Results><TestDefinitions><UnitTest id="1"><TestMethod className="N.C" name="a"/></UnitTest>'
    '</TestDefinitions><ResultSummary outcome="Failed"/></TestRun>',
    "results.nunit.xml": '<test-run><test-suite type="Theory" name="a" result="Failed">'
    '<test-case fullname="N.C.a(1)" result="Failed"/></test-suite></test-run>',
    "results.robot.xml": '<robot><suite name="S" source="s.robot"><test name="A"><tag>T-1</tag>'
    '<status status="PASS"/></test>'
    '<kw type="TEARDOWN"><status status="FAIL"/></kw></suite></robot>',
    "decisions.jsonl": ACCEPTED.to_json_line(),
    "tracemend.toml": 'exclude = ["*.md"]\n[levels]\na = "a.md"\nb = { documents = "src" }\n'
    '[[relations]]\nsource = "a"\ntarget = "b"\nrequired = "both"\n',
}  # fmt: skip
SAMPLES = {name: s.encode() if isinstance(s, str) else s for name, s in _SAMPLES.items()}
