"""The script that one would write instead: cosines of TF-IDF or MiniLM vectors, and a top ten.

    python peer.py tfidf|minilm SOURCES TARGETS OUT

It takes issues and a repository, of which it reads only the messages, or two folders.
"""

import csv
import json
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np


def read(sources: Path, targets: Path) -> list[dict[str, str]]:
    if sources.is_dir():
        return [
            {
                str(path): path.read_text(errors="replace")
                for path in side.rglob("*")
                if path.is_file()
            }
            for side in (sources, targets)
        ]
    issues = map(json.loads, sources.read_bytes().splitlines())
    log = subprocess.check_output(["git", "-C", targets, "log", "-z", "--format=%H%B"])
    return [
        {issue["id"]: f"{issue['title']} {issue['body']}" for issue in issues},
        {entry[:40]: entry[40:] for entry in log.decode(errors="replace").split("\0") if entry},
    ]


def tfidf(texts: list[str]) -> Any:
    from sklearn.feature_extraction.text import TfidfVectorizer

    split = [re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", text) for text in texts]
    return TfidfVectorizer(stop_words="english", sublinear_tf=True).fit_transform(split)


def minilm(texts: list[str]) -> Any:
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2").encode(texts)


def main(method: str, *paths: str) -> None:
    sources, targets = read(Path(paths[0]), Path(paths[1]))
    vectors = {"tfidf": tfidf, "minilm": minilm}[method]([*sources.values(), *targets.values()])
    cosines = vectors[: len(sources)] @ vectors[len(sources) :].T
    dense, names = cosines.toarray() if method == "tfidf" else cosines, list(targets)
    with Path(paths[2]).open("w", newline="") as file:
        csv.writer(file).writerows(
            (source, names[at], row[at])
            for source, row in zip(sources, dense, strict=True)
            for at in np.argsort(-row)[:10]
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
