"""Load the CoEST community's trace sets, from the replication packages that hold them."""

import re
import tempfile
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from benchmarks.datasets.clones import iter_files
from tracemend.core.artifacts import Artifacts
from tracemend.core.pairs import Pairs
from tracemend.models.base import Project
from tracemend.readers.project import read_inputs
from tracemend.references.extract import mask_declared_links


@dataclass(frozen=True)
class TraceSet:
    """Two sides of documents, and their true links."""

    name: str
    sources: Artifacts
    targets: Artifacts
    links: Pairs

    def sample_known_links(self, share: float, seed: int) -> Pairs:
        """Return every link of a random share of the linked sources."""
        linked = np.random.default_rng(seed).permutation(np.unique(self.links.sources))
        return self.links[self.links.has_source_in(linked[: round(share * len(linked))])]

    def to_project(self, known: Pairs) -> Project:
        """Return the set as a model sees it, with only these links known."""
        sources, targets = mask_declared_links(self.sources, self.targets)
        no_citations = np.zeros(len(targets), bool)
        return Project(sources=sources, targets=targets, known=known, cites_unknown=no_citations)


@dataclass(frozen=True)
class SetOrigin:
    """Where a set's files are."""

    snapshot: str  # github.com/owner/name@commit
    folder: str
    sources: str
    targets: str
    answers: str  # each line has a source, then its targets


_FTLR = "tobhey/finegrained-traceability@197cf2f395e9e90636436f30d6383465cb9e9f63"
_TRIAD = "huiAlex/TRIAD@524929e892dd39b8b370ffeef17b4c6962210e07"
_LISSA = (
    "ArDoCo/ReplicationPackage-REFSQ25_Requirements-TLR-via-RAG"
    "@4c4e34bb1b94f1fefee02b197a7ea8e5c7344acc"
)
SETS = {
    "etour": SetOrigin(
        snapshot=_FTLR,
        folder="datasets/eTour",
        sources="req",
        targets="code",
        answers="etour_solution_links_english.txt",
    ),
    "itrust": SetOrigin(
        snapshot=_FTLR,
        folder="datasets/iTrust",
        sources="req",
        targets="code",
        answers="itrust_solution_links.txt",
    ),
    "smos": SetOrigin(
        snapshot=_FTLR,
        folder="datasets/smos",
        sources="req",
        targets="code",
        answers="smos_solution_links_italian.txt",
    ),
    "albergate": SetOrigin(
        snapshot=_FTLR,
        folder="datasets/albergate",
        sources="req",
        targets="code",
        answers="AnswerMatrix.txt",
    ),
    "ebt": SetOrigin(
        snapshot=_TRIAD,
        folder="dataset/ebt/originals",
        sources="source_Req.xml",
        targets="CC",
        answers="AnswerReq2CC.txt",
    ),
    "libest": SetOrigin(
        snapshot=_TRIAD,
        folder="dataset/libest/originals",
        sources="requirements",
        targets="test",
        answers="req_to_test_ground.txt",
    ),
    "cm1": SetOrigin(
        snapshot=_LISSA,
        folder="datasets/req2req/CM1-NASA",
        sources="high",
        targets="low",
        answers="answer.csv",
    ),
    "warc": SetOrigin(
        snapshot=_LISSA,
        folder="datasets/req2req/WARC",
        sources="high",
        targets="low",
        answers="answer.csv",
    ),
}


def _write_set(name: str, clones: Path, folder: Path) -> None:
    """Write a set's `sources` and `targets` folders."""
    origin = SETS[name]
    for side, location in (("sources", origin.sources), ("targets", origin.targets)):
        top = f"{origin.folder}/{location}"
        files = {
            path.removeprefix(top).lstrip("/"): content
            for path, content in iter_files(clones, origin.snapshot, f"{top}(/.*)?")
        }
        if location.endswith(".xml"):
            files = {
                f"{artifact.findtext('id')}.txt": artifact.findtext("content", "").strip().encode()
                for artifact in ElementTree.fromstring(files[""]).iter("artifact")
            }
        for path, content in files.items():
            (folder / side / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / side / path).write_bytes(content)


def load_set(name: str, clones: Path) -> TraceSet:
    origin = SETS[name]
    with tempfile.TemporaryDirectory() as folder:
        _write_set(name, clones, Path(folder))
        loaded = read_inputs({"sources": f"{folder}/sources", "targets": f"{folder}/targets"})
    sources, targets = (Artifacts(side.table, name) for side in (loaded.sources, loaded.targets))
    # Answers name a file without its folder, and some without its extension or with the wrong one.
    source_at, target_at = (
        {
            short: at
            for at, path in enumerate(map(Path, side["id"]))
            for short in (path.stem, path.name)
        }
        for side in (sources, targets)
    )
    ((_, answers),) = iter_files(clones, origin.snapshot, f"{origin.folder}/{origin.answers}")
    rows = [re.findall(r"[^\s:,]+", line) for line in answers.decode().splitlines()]
    links = [
        (source_at[row[0]], target_at[Path(target).stem if target not in target_at else target])
        for row in rows
        if row and row[0] in source_at
        for target in row[1:]
    ]
    return TraceSet(
        name=name, sources=sources, targets=targets, links=Pairs(*np.array(links).T).unique()
    )
