"""Synthetic requirements with one link each, as each tool's files."""

import json
from pathlib import Path

TEXT = "The system shall record each order and confirm it to the customer within one minute. " * 3


def reqif(count: int) -> Path:
    def value(kind: str, name: str, attributes: str, inner: str) -> str:
        reference = f"ATTRIBUTE-DEFINITION-{kind}-REF"
        return (
            f"<ATTRIBUTE-VALUE-{kind}{attributes}><DEFINITION><{reference}>{name}</{reference}>"
            f"</DEFINITION>{inner}</ATTRIBUTE-VALUE-{kind}>"
        )

    text = value("XHTML", "ReqIF.Text", "", f"<THE-VALUE><div><p>{TEXT}</p></div></THE-VALUE>")
    text += value("STRING", "Status", ' THE-VALUE="Approved"', "")
    keys = (value("STRING", "ReqIF.ForeignID", f' THE-VALUE="REQ-{n}"', "") for n in range(count))
    objects = "".join(
        f'<SPEC-OBJECT IDENTIFIER="_{n}"><VALUES>{key}{text}</VALUES></SPEC-OBJECT>\n'
        f"<SPEC-RELATION><SOURCE><SPEC-OBJECT-REF>_{n}</SPEC-OBJECT-REF></SOURCE>"
        f"<TARGET><SPEC-OBJECT-REF>_{n // 2}</SPEC-OBJECT-REF></TARGET></SPEC-RELATION>\n"
        for n, key in enumerate(keys)
    )
    return _write("all.reqif", f"<REQ-IF>{objects}</REQ-IF>")


def strictdoc(count: int) -> Path:
    nodes = (
        f"\n[REQUIREMENT]\nUID: REQ-{n}\nSTATUS: Approved\nSTATEMENT: >>>\n{TEXT}\n<<<\n"
        f"RELATIONS:\n- TYPE: Parent\n  VALUE: REQ-{n // 2}\n"
        for n in range(count)
    )
    return _write("all.sdoc", "[DOCUMENT]\nTITLE: All\n" + "".join(nodes))


def doorstop(count: int) -> Path:
    Path("items").mkdir()
    for n in range(count):
        links = f"links:\n- REQ{n // 2}: null\n"
        item = f"active: true\nlevel: {n}\n{links}normative: true\ntext: {TEXT}\n"
        _write(f"items/REQ{n}.yml", item)
    return Path("items")


def sphinx_needs(count: int) -> Path:
    needs = {
        f"REQ_{n}": {"type": "req", "content": TEXT, "status": "open", "links": [f"REQ_{n // 2}"]}
        for n in range(count)
    }
    return _write(
        "needs.json", json.dumps({"current_version": "1", "versions": {"1": {"needs": needs}}})
    )


def openfasttrace(count: int) -> Path:
    items = (
        f"## Order\n`req~r{n}~1`\n\n{TEXT}\n\nCovers:\n* req~r{n // 2}~1\n" for n in range(count)
    )
    return _write("all.md", "\n".join(items))


def _write(name: str, text: str) -> Path:
    Path(name).write_text(text, "utf-8")
    return Path(name)
