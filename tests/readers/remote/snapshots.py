import json

from tracemend.readers.remote.sync import sync_snapshot


def sync(server, *, offline=False):
    """The snapshot's header and its records."""
    header, *records = sync_snapshot(server.address, offline=offline).read_bytes().splitlines()
    return json.loads(header), [json.loads(record) for record in records]


def titles(server, *, offline=False):
    return [r.get("title") or r["fields"]["summary"] for r in sync(server, offline=offline)[1]]


def fill(server, count):
    names = [f"Issue {number}" for number in range(1, count + 1)]
    for name in names:
        server.issue(name)
    return names
