"""What one would run instead of tracemend, and the work that no tool can avoid.

    python baselines.py NAME SOURCES [TARGETS]

Each imports only what it needs. The sides are a file of issues and a repository, or two folders.
"""

import sys
from pathlib import Path
from typing import Any


def patches(_: str, repository: str) -> None:
    import subprocess

    command = ["git", "-C", repository, "log", "-p", "-U0"]
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)


def texts(sources: str, targets: str) -> list[dict[str, str]]:
    """Read both sides' texts; of commits, only the messages."""
    if Path(sources).is_dir():
        return [
            {path: data.decode(errors="replace") for path, data in files(side).items()}
            for side in (sources, targets)
        ]
    log = _git(targets, "log", "-z", "--format=%H%B").split("\0")
    return [_issues(sources), {entry[:40]: entry[40:] for entry in log if entry}]


def citations(sources: str, targets: str) -> list[str]:
    """List the targets that cite nothing like a key."""
    import re

    key = re.compile(r"#\d+|[A-Z]{2,}-?\d+")
    return [name for name, text in texts(sources, targets)[1].items() if not key.search(text)]


def tfidf(sources: str, targets: str) -> None:
    _top_ten(_tfidf_vectors, *texts(sources, targets))


def tfidf_twice(sources: str, targets: str) -> None:
    for _ in range(2):
        tfidf(sources, targets)


def minilm(sources: str, targets: str) -> None:
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")
    _top_ten(model.encode, *texts(sources, targets))


def staged_tfidf(issues: str, repository: str) -> None:
    _top_ten(_tfidf_vectors, {"staged": _git(repository, "diff", "--cached")}, _issues(issues))


def files(place: str) -> dict[str, bytes]:
    paths = [path for path in Path(place).rglob("*") if path.is_file()] or [Path(place)]
    return {str(path): path.read_bytes() for path in paths}


def json_lines(path: str) -> list[Any]:
    import json

    with Path(path).open(encoding="utf-8") as file:
        return list(map(json.loads, file))


def json_whole(path: str) -> object:
    import json

    return list(map(json.loads, files(path).values()))


def csv_rows(path: str) -> object:
    import csv

    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def xml_tree(path: str) -> object:
    from xml.etree import ElementTree

    return ElementTree.parse(path)


def yaml_files(folder: str) -> object:
    import yaml

    return [yaml.load(data, yaml.CBaseLoader) for data in files(folder).values()]


def lines(place: str) -> object:
    """Split lines, for the formats that have no parser but their own tool's."""
    return [line.split() for data in files(place).values() for line in data.decode().splitlines()]


def _issues(path: str) -> dict[str, str]:
    return {issue["id"]: f"{issue['title']} {issue['body']}" for issue in json_lines(path)}


def _git(repository: str, *arguments: str) -> str:
    import subprocess

    return subprocess.check_output(["git", "-C", repository, *arguments]).decode(errors="replace")


def _tfidf_vectors(texts: list[str]) -> Any:
    import re

    from sklearn.feature_extraction.text import TfidfVectorizer

    split = [re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", text) for text in texts]
    return TfidfVectorizer(stop_words="english", sublinear_tf=True).fit_transform(split)


def _top_ten(encode: Any, sources: dict[str, str], targets: dict[str, str]) -> None:
    import csv

    import numpy as np

    vectors = encode([*sources.values(), *targets.values()])
    cosines = vectors[: len(sources)] @ vectors[len(sources) :].T
    dense, names = cosines if isinstance(cosines, np.ndarray) else cosines.toarray(), list(targets)
    with Path("peer.csv").open("w", newline="") as file:
        csv.writer(file).writerows(
            (source, names[at], row[at])
            for source, row in zip(sources, dense, strict=True)
            for at in np.argsort(-row)[:10]
        )


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
