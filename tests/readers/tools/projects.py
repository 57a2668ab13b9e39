"""Small projects in each tool's format, and the tools themselves where they are installed."""

import shutil
import subprocess
from pathlib import Path
from xml.sax.saxutils import escape, quoteattr

import pytest

import tracemend
from tracemend.decisions.known_links import find_known_links
from tracemend.exports.doorstop import write_doorstop
from tracemend.exports.reqif import write_reqif
from tracemend.exports.sphinx_needs import write_sphinx_needs
from tracemend.exports.strictdoc import write_strictdoc
from tracemend.readers.documents.reader import read_documents
from tracemend.readers.project import read_inputs

TOOL_WRITERS = {
    "reqif": write_reqif,
    "strictdoc": write_strictdoc,
    "doorstop": write_doorstop,
    "sphinx-needs": write_sphinx_needs,
}
CODE = {
    "src/login.py": "def log_in(password): ...\n",
    "src/cart.py": "def add(item): ...\n",
    "tests/test_login.py": "def test_login(): ...\n",
}


def write_project(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())


def run(program, *arguments, cwd="."):
    if not shutil.which(program):
        pytest.skip(f"{program} is not on PATH")
    done = subprocess.run([program, *arguments], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def items(path, **options):
    """Each document by its id, with its cites and attributes in plain shapes."""
    rows = read_documents(Path(path), **options).rows.drop("id_line", "position").to_dicts()
    for row in rows:
        row["cites"] = [tuple(cite.values()) for cite in row["cites"] or ()]
        row["attributes"] = {pair["name"]: pair["value"] for pair in row["attributes"] or ()}
    return {row["id"]: row for row in rows}


def declared(sources, targets, **options):
    found = tracemend.inspect(sources=sources, targets=targets, **options).declared
    return found.select("source", "target", "relation").rows()


def export(tool, out, links, **inputs):
    """Write the declared links and the given ones."""
    rows = [f"{source},{target},{''.join(how)}\n" for source, target, *how in links]
    write_project({"links.csv": "".join(["source,target,relation\n", *rows])})
    loaded = read_inputs({**inputs, "links": "links.csv"})
    known = find_known_links(loaded)
    return TOOL_WRITERS[tool]([(known.links, known.rejected, loaded)], Path(out))


def tree(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def reqif(objects, relations=(), prefix=""):
    """A valid ReqIF. `objects` has the values of each identifier, and `ReqIF.Text` is XHTML."""
    names = sorted({name for values in objects.values() for name in values} | {"ReqIF.Prefix"})
    kinds = {name: "XHTML" if name == "ReqIF.Text" else "STRING" for name in names}
    ids = {name: f"attribute-{number}" for number, name in enumerate(names)}

    def element(tag, identifier, inner="", name=None, more=""):
        named = f" LONG-NAME={quoteattr(name)}" if name else ""
        stamp = 'LAST-CHANGE="2024-01-01T00:00:00Z"'
        return f'<{tag} IDENTIFIER="{identifier}" {stamp}{named}{more}>{inner}</{tag}>\n'

    def refer(role, tag, identifier):
        return f"<{role}><{tag}-REF>{escape(identifier)}</{tag}-REF></{role}>"

    def values(given):
        parts = []
        for name, text in given.items():
            kind, tag = kinds[name], f"ATTRIBUTE-VALUE-{kinds[name]}"
            inner = refer("DEFINITION", f"ATTRIBUTE-DEFINITION-{kind}", ids[name])
            if kind == "XHTML":
                parts.append(f"<{tag}>{inner}<THE-VALUE><x:div>{text}</x:div></THE-VALUE></{tag}>")
            else:
                parts.append(f"<{tag} THE-VALUE={quoteattr(text)}>{inner}</{tag}>")
        return f"<VALUES>{''.join(parts)}</VALUES>"

    definitions = "".join(
        element(
            f"ATTRIBUTE-DEFINITION-{k}", ids[n], refer("TYPE", f"DATATYPE-DEFINITION-{k}", k), n
        )
        for n, k in kinds.items()
    )
    sections = {
        "DATATYPES": [
            element("DATATYPE-DEFINITION-STRING", "STRING", more=' MAX-LENGTH="999"'),
            element("DATATYPE-DEFINITION-XHTML", "XHTML"),
        ],
        "SPEC-TYPES": [
            element(
                "SPEC-OBJECT-TYPE", "type", f"<SPEC-ATTRIBUTES>{definitions}</SPEC-ATTRIBUTES>"
            ),
            element("SPECIFICATION-TYPE", "module"),
            *(element("SPEC-RELATION-TYPE", kind, name=kind) for kind in {r[2] for r in relations}),
        ],
        "SPEC-OBJECTS": [
            element("SPEC-OBJECT", key, values(own) + refer("TYPE", "SPEC-OBJECT-TYPE", "type"))
            for key, own in objects.items()
        ],
        "SPEC-RELATIONS": [
            element(
                *("SPEC-RELATION", f"{source}-{target}"),
                refer("SOURCE", "SPEC-OBJECT", source)
                + refer("TARGET", "SPEC-OBJECT", target)
                + refer("TYPE", "SPEC-RELATION-TYPE", kind),
            )
            for source, target, kind in relations
        ],
    }
    entries = (
        element("SPEC-HIERARCHY", f"at-{k}", refer("OBJECT", "SPEC-OBJECT", k)) for k in objects
    )
    listing = values({"ReqIF.Prefix": prefix}) + refer("TYPE", "SPECIFICATION-TYPE", "module")
    listing += f"<CHILDREN>{''.join(entries)}</CHILDREN>"
    sections["SPECIFICATIONS"] = [element("SPECIFICATION", "list", listing, f"Of {min(objects)}")]
    content = "".join(
        f"<{tag}>\n{''.join(parts)}</{tag}>\n" for tag, parts in sections.items() if parts
    )
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n'
        '<REQ-IF xmlns="http://www.omg.org/spec/ReqIF/20110401/reqif.xsd"'
        ' xmlns:x="http://www.w3.org/1999/xhtml">\n<THE-HEADER><REQ-IF-HEADER IDENTIFIER="header">'
        "<CREATION-TIME>2024-01-01T00:00:00Z</CREATION-TIME><REQ-IF-TOOL-ID>test</REQ-IF-TOOL-ID>"
        "<REQ-IF-VERSION>1.0</REQ-IF-VERSION><SOURCE-TOOL-ID>test</SOURCE-TOOL-ID><TITLE>Shop"
        "</TITLE></REQ-IF-HEADER></THE-HEADER>\n"
        f"<CORE-CONTENT><REQ-IF-CONTENT>\n{content}</REQ-IF-CONTENT></CORE-CONTENT></REQ-IF>\n"
    )
