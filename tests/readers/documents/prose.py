"""Read a text as a file of requirements."""

from pathlib import Path

from tracemend.readers.documents.reader import read_documents

START, STOP = "The pump shall start.", "The pump shall stop."
BOTH = [("REQ-1", "", START), ("REQ-2", "", STOP)]


def load(text, name="spec.md", *, folder=False, **options):
    path = Path("docs", name)
    path.parent.mkdir(exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return read_documents(path.parent if folder else path, **options)


def texts(text, name="spec.md", **options):
    return load(text, name, **options).rows.select("id", "title", "body").rows()


def ids(text, name="spec.md", **options):
    """The ids in a text, none of which may be left unread."""
    found = load(text, name, **options)
    assert not found.unread
    return found.rows["id"].to_list()


def unread(text, name="spec.md", **options):
    return [(each.location, each.id) for each in load(text, name, **options).unread]
