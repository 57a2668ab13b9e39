"""How long each requirement tool's files take to read, beside the bare parser.

python -m benchmarks.requirement_tools --items 20000
"""

import argparse
import json
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import yaml
from lxml import etree

from tracemend.read.documents.reader import read_documents

TEXT = "The system shall record each order and confirm it to the customer within one minute. " * 3


def reqif(count: int) -> Iterator[tuple[str, str]]:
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
    yield "all.reqif", f"<REQ-IF>{objects}</REQ-IF>"


def strictdoc(count: int) -> Iterator[tuple[str, str]]:
    nodes = (
        f"\n[REQUIREMENT]\nUID: REQ-{n}\nSTATUS: Approved\nSTATEMENT: >>>\n{TEXT}\n<<<\n"
        f"RELATIONS:\n- TYPE: Parent\n  VALUE: REQ-{n // 2}\n"
        for n in range(count)
    )
    yield "all.sdoc", "[DOCUMENT]\nTITLE: All\n" + "".join(nodes)


def doorstop(count: int) -> Iterator[tuple[str, str]]:
    for n in range(count):
        links = f"links:\n- REQ{n // 2}: null\n"
        yield f"REQ{n}.yml", f"active: true\nlevel: {n}\n{links}normative: true\ntext: {TEXT}\n"


def sphinx_needs(count: int) -> Iterator[tuple[str, str]]:
    needs = {
        f"REQ_{n}": {"type": "req", "content": TEXT, "status": "open", "links": [f"REQ_{n // 2}"]}
        for n in range(count)
    }
    yield "needs.json", json.dumps({"current_version": "1", "versions": {"1": {"needs": needs}}})


def openfasttrace(count: int) -> Iterator[tuple[str, str]]:
    items = (
        f"## Order\n`req~r{n}~1`\n\n{TEXT}\n\nCovers:\n* req~r{n // 2}~1\n" for n in range(count)
    )
    yield "all.md", "\n".join(items)


PARSERS: dict[str, Callable[[bytes], object]] = {
    ".reqif": etree.fromstring,
    ".yml": lambda data: yaml.load(data, yaml.CBaseLoader),
    ".json": json.loads,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=20_000)
    count = parser.parse_args().items
    print("tool, processor seconds, bare parser")
    for tool in (reqif, strictdoc, doorstop, sphinx_needs, openfasttrace):
        with tempfile.TemporaryDirectory() as folder:
            for name, text in tool(count):
                Path(folder, name).write_text(text)
            files = list(Path(folder).iterdir())
            start = time.process_time()
            assert read_documents(Path(folder) if files[1:] else files[0]).rows.height == count
            ours = time.process_time()
            if parse := PARSERS.get(files[0].suffix):
                for file in files:
                    parse(file.read_bytes())
            bare = f"{time.process_time() - ours:.2f}" if parse else "none"
            print(f"{tool.__name__}, {ours - start:.2f}, {bare}")


if __name__ == "__main__":
    main()
