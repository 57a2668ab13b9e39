"""The text of a Word file says what a person sees in it."""

import io
import struct
import zlib
from pathlib import Path

import docx
import pytest
from docx.enum.style import WD_STYLE_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

import tracemend
from tests.synthetic import write_files
from tracemend.readers.documents.reader import read_documents

STOP = "The pump shall stop."
SPACES = nsdecls("w", "m", "r") + ' xmlns:o="urn:schemas-microsoft-com:office:office"'
RAISED, LOWERED = (f'<w:vertAlign w:val="{name}script"/>' for name in ("super", "sub"))


def run(text, settings=""):
    return f'<w:r><w:rPr>{settings}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def paragraph(*parts, settings=""):
    runs = "".join(part if part.startswith("<") else run(part) for part in parts)
    return f"<w:p><w:pPr>{settings}</w:pPr>{runs}</w:p>"


def row(*cells, settings=""):
    return f"<w:tr><w:trPr>{settings}</w:trPr>{''.join(f'<w:tc>{c}</w:tc>' for c in cells)}</w:tr>"


def read(*blocks, document=None):
    document = document or docx.Document()
    document.element.body.extend(parse_xml(f"<w:body {SPACES}>{''.join(blocks)}</w:body>"))
    document.save("spec.docx")
    return dict(read_documents(Path("spec.docx")).rows.select("id", "body").rows())


def shown(*parts, document=None):
    found = read(
        paragraph("REQ-1: It shall be ", *parts), paragraph(f"REQ-2: {STOP}"), document=document
    )
    return found["REQ-1"].removeprefix("It shall be ")


def field(code, result=""):
    mark = '<w:r><w:fldChar w:fldCharType="{}"/></w:r>'.format
    stored = result and mark("separate") + run(result)
    return f"{mark('begin')}<w:r><w:instrText>{code}</w:instrText></w:r>{stored}{mark('end')}"


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        (['<w:r><w:sym w:font="Symbol" w:char="F0B3"/></w:r>', "5"], "≥5"),
        (['<w:r><w:sym w:font="Wingdings" w:char="F0E0"/></w:r>'], "→"),
        (["4 k", run("W", '<w:rFonts w:ascii="Symbol"/>')], "4 kΩ"),
        ([run("\uf0b1", '<w:rFonts w:ascii="Symbol"/>'), "1"], "±1"),
        ([field(r'SYMBOL 163 \f "Symbol"'), "2"], "≤2"),
        ([field(r"EQ \f(1,2)")], r"[EQ \f(1,2)]"),
        (["10", run("-", RAISED), run("9", RAISED), "/h"], "10⁻⁹/h"),
        (["2", run("n+1", RAISED)], "2^(n+1)"),
        (["V", run("max", LOWERED), " of CO", run("2", LOWERED)], "V_max of CO₂"),
        (["the 1", run("st", RAISED), " Pump", run("®", RAISED)], "the 1st Pump®"),
        (
            [run("5", "<w:strike/>"), run("6", "<w:dstrike/>"), run("7", '<w:strike w:val="0"/>')],
            "7",
        ),
        (["on", run(" (ask dev-a)", "<w:vanish/>")], "on"),
    ],
)
def test_characters(parts, expected):
    assert shown(*parts) == expected


def test_styles_hide_and_strike_text_unless_a_run_says_otherwise():
    document = docx.Document()
    document.styles.add_style("Guidance", WD_STYLE_TYPE.PARAGRAPH).font.hidden = True
    document.styles.add_style("Hint", WD_STYLE_TYPE.PARAGRAPH).base_style = document.styles[
        "Guidance"
    ]
    document.styles.add_style("Gone", WD_STYLE_TYPE.CHARACTER).font.strike = True
    hint = '<w:pStyle w:val="Hint"/>'
    found = read(
        paragraph("REQ-0: The system shall do what you write here.", settings=hint),
        paragraph(f"REQ-1: {STOP}", run(" Twice.", '<w:rStyle w:val="Gone"/>')),
        paragraph(run(f"REQ-2: {STOP}", '<w:vanish w:val="0"/>'), " Why?", settings=hint),
        document=document,
    )
    assert found == {"REQ-1": STOP, "REQ-2": STOP}


def test_deleted_hidden_and_struck_rows_go():
    def cells(number, settings=""):
        return paragraph(run(f"REQ-{number}", settings)), paragraph(run(STOP, settings))

    rows = [
        row(paragraph("ID"), paragraph("Requirement")),
        row(*cells(1)),
        row(*cells(2), settings='<w:del w:id="1" w:author="dev-a"/>'),
        row(*cells(3), settings="<w:hidden/>"),
        row(*cells(4, "<w:strike/>")),
        row(*cells(5)),
    ]
    assert read(f"<w:tbl>{''.join(rows)}</w:tbl>") == {"REQ-1": STOP, "REQ-5": STOP}
    assert read_documents(Path("spec.docx")).unread == []


def math(name, **parts):
    inner = (f"<m:{key}>{term(value)}</m:{key}>" for key, value in parts.items())
    return f"<m:{name}>{''.join(inner)}</m:{name}>"


def term(text):
    return text if text.startswith("<") else f"<m:r><m:t>{text}</m:t></m:r>"


@pytest.mark.parametrize(
    ("terms", "expected"),
    [
        (["t≤", math("f", num="a+b", den="2")], "t≤(a+b)/2"),
        ([math("f", num="1", den="2"), "m", math("sSup", e="v", sup="2")], "(1/2)mv²"),
        ([math("rad", deg="", e="x+1"), "+", math("rad", deg="3", e="y")], "√(x+1)+³√(y)"),
        ([math("sSubSup", e="x", sub="i", sup="n-1")], "x_i^(n-1)"),
        ([math("nary", sub="0", sup="∞", e="p")], "∫₀^∞ p"),
        ([math("func", fName="sin", e="x"), math("d", e="a-b")], "sin(x)(a-b)"),
    ],
)
def test_equations(terms, expected):
    assert shown(f"<m:oMath>{''.join(map(term, terms))}</m:oMath>") == expected


def numbered(*levels):
    """A document in which list 90 has these levels, and list 91 starts them again at 10."""
    document = docx.Document()
    definitions = "".join(
        f'<w:lvl w:ilvl="{at}"><w:start w:val="1"/><w:numFmt w:val="{format}"/>'
        f'<w:lvlText w:val="{text}"/></w:lvl>'
        for at, (text, format) in enumerate(levels)
    )
    use = '<w:num w:numId="{}"><w:abstractNumId w:val="90"/>{}</w:num>'.format
    restart = '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="10"/></w:lvlOverride>'
    lists = f'<w:abstractNum w:abstractNumId="90">{definitions}</w:abstractNum>'
    lists += use(90, "") + use(91, restart)
    document.part.numbering_part.element.extend(
        parse_xml(f"<w:numbering {SPACES}>{lists}</w:numbering>")
    )
    return document


def item(*parts, level=0, list_id=90, settings=""):
    place = f'<w:numPr><w:ilvl w:val="{level}"/><w:numId w:val="{list_id}"/></w:numPr>'
    return paragraph(*parts, settings=place + settings)


def test_numbers_that_word_generates_are_ids_where_they_spell_one():
    found = read(
        *(item(STOP), item(STOP, level=1), item("when dry", level=2), item(STOP, level=1)),
        item(run(STOP, "<w:strike/>")),
        item(settings='<w:rPr><w:del w:id="1" w:author="dev-a"/></w:rPr>'),
        *(item(STOP), item(STOP, level=1), item(STOP, list_id=91), item(STOP, list_id=91)),
        document=numbered(
            ("[REQ-%1]", "decimalZero"), ("REQ-%1%2:", "lowerLetter"), ("%3.", "decimal")
        ),
    )
    ids = "REQ-01", "REQ-01b", "REQ-03", "REQ-03a", "REQ-10", "REQ-11"
    assert found == dict.fromkeys(ids, STOP) | {"REQ-01a": f"{STOP}\nwhen dry"}


def test_generated_ids_may_come_from_a_style_or_stand_alone_in_a_cell():
    document = numbered(("REQ-%1", "decimal"))
    style = document.styles.add_style("Id", WD_STYLE_TYPE.PARAGRAPH).element
    style.get_or_add_pPr().get_or_add_numPr().get_or_add_numId().val = 90
    header = row(paragraph("ID"), paragraph("Requirement"))
    rows = row(paragraph(settings='<w:pStyle w:val="Id"/>'), paragraph(STOP)) * 2
    assert read(f"<w:tbl>{header}{rows}</w:tbl>", document=document) == {
        "REQ-1": STOP,
        "REQ-2": STOP,
    }


def test_sequence_fields_show_their_stored_number_or_the_next():
    code = r"SEQ Req \# 000"
    fields = field(code, "007"), field(code), f'<w:fldSimple w:instr="{code}"/>'
    found = read(*(paragraph("REQ-", each, f": {STOP}") for each in fields))
    assert list(found) == ["REQ-007", "REQ-008", "REQ-009"]


def test_an_old_equation_object_leaves_a_mark_that_changes_with_it():
    def with_equation(content):
        document = docx.Document()
        part = Part(PackURI("/word/embeddings/a.bin"), "application/octet-stream", content)
        relation = document.part.relate_to(part, "oleObject")
        element = f'<w:object><o:OLEObject ProgID="Equation.3" r:id="{relation}"/></w:object>'
        return shown(f"<w:r>{element}</w:r>", document=document)

    assert with_equation(b"p<6").startswith("[equation ")
    assert with_equation(b"p<6") == with_equation(b"p<6") != with_equation(b"p<9")


def png(grey):
    def chunk(content):
        return (
            struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))
        )

    chunks = (
        b"IHDR" + struct.pack(">IIBBBBB", 1, 1, 8, 0, 0, 0, 0),
        b"IDAT" + zlib.compress(bytes([0, grey])),
        b"IEND",
    )
    return io.BytesIO(b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, chunks)))


@pytest.mark.parametrize("layout", ["heading", "paragraph", "row"])
def test_a_changed_picture_makes_a_link_suspect_and_is_no_part_of_the_text(layout):
    def save(grey):
        document = docx.Document()
        table = document.add_table(1, 2)
        table.cell(0, 0).text, table.cell(0, 1).text = "ID", "Requirement"
        for identifier, picture in (("REQ-1", png(grey)), ("REQ-2", png(0))):
            holder = document
            if layout == "row":
                first, holder = table.add_row().cells
                first.text, holder.text = identifier, STOP
            elif layout == "heading":
                document.add_heading(identifier)
                document.add_paragraph(STOP)
            else:
                document.add_paragraph(f"{identifier}: {STOP}")
            holder.add_paragraph().add_run().add_picture(picture)
        assert read(document=document) == {"REQ-1": STOP, "REQ-2": STOP}

    inputs = {"sources": "spec.docx", "targets": write_files("src", {"a.py": "stop = 1"})}
    save(10)
    for identifier in ("REQ-1", "REQ-2"):
        tracemend.accept(identifier, "a.py", by="dev-a", **inputs)
    assert tracemend.check(**inputs).passed
    save(20)
    findings = tracemend.check(**inputs).findings
    assert findings.filter(finding="suspect")["source"].to_list() == ["REQ-1"]
