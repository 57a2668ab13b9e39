"""Text comes out right, or is refused with the option that names its encoding."""

# ruff: noqa: RUF001

from pathlib import Path

import pytest

import tracemend
from tracemend import InputError
from tracemend.readers.documents.reader import read_documents

FOREIGN = [
    ("windows-1251", "Насос должен остановиться"),
    ("windows-1251", "Вход"),
    ("gbk", "水泵应当停止。"),
    ("gbk", "登录"),
    ("windows-1253", "Η αντλία σταματά"),
    ("euc-kr", "펌프는 정지해야 한다"),
]
WESTERN = [
    "Café",
    "Größe ändern",
    "± 5 µs – “heiß”",
    "5 € • …",
    "¿Qué?",
    "Räksmörgås på ön",
    "não é",
]


def write(title, encoding, english_rows=0, name="a.csv"):
    rows = "".join(f"R-{n},The cart is empty\n" for n in range(english_rows))
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(f"id,title\n{rows}Z-1,{title}\n".encode(encoding))
    return name


def last_title(**options):
    return tracemend.inspect(**options).artifacts["title"][-1]


@pytest.mark.parametrize("side", ["issues", "sources", "commits"])
@pytest.mark.parametrize("english_rows", [0, 500])
@pytest.mark.parametrize(("encoding", "title"), FOREIGN)
def test_another_encoding_is_refused_until_it_is_named(encoding, title, english_rows, side):
    inputs = {side: write(title, encoding, english_rows)}
    with pytest.raises(InputError, match=r"^a\.csv: not text in UTF-8 or Windows-1252.*--encoding"):
        tracemend.inspect(**inputs)
    assert last_title(**inputs, encoding=encoding) == title


@pytest.mark.parametrize("title", WESTERN)
def test_short_western_text_needs_no_option(title):
    assert last_title(issues=write(title, "cp1252")) == title


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_unicode_is_read_whatever_the_option_says(encoding):
    assert last_title(issues=write("Вход", encoding), encoding="windows-1251") == "Вход"


@pytest.mark.parametrize("name", ["klingon", "base64"])
def test_an_unknown_encoding_is_refused(name):
    with pytest.raises(InputError, match=f"--encoding '{name}': not a known encoding"):
        tracemend.inspect(issues=write("Cart", "utf-8"), encoding=name)


def test_in_a_folder_of_requirements_the_file_is_unread():
    write("Cart", "utf-8", name="needs/a.csv")
    write("Насос должен остановиться", "cp1251", name="needs/b.csv")
    (unread,) = read_documents(Path("needs")).unread
    assert unread.path == "b.csv"
    assert "--encoding" in unread.reason


@pytest.mark.parametrize("encoding", ["cp1251", "shift_jis"])
def test_code_in_any_encoding_keeps_its_tags(encoding):
    Path("src").mkdir()
    Path("src/pump.c").write_bytes("// Остановить насос: REQ-1\nint stop;\n".encode(encoding))
    Path("a.csv").write_text("id,text\nREQ-1,The pump shall stop.\n")
    assert tracemend.check(sources="a.csv", targets="src").passed
