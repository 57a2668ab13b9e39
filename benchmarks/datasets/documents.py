"""Load the CoEST community's trace sets, from the replication packages that hold them."""

import re
import tempfile
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from benchmarks.datasets.clones import iter_files
from benchmarks.datasets.tasks import Task
from tracemend.core.artifacts import Artifacts
from tracemend.core.options import InputOptions
from tracemend.core.pairs import Pairs
from tracemend.models.base import Project
from tracemend.readers.project import LoadedInputs, read_inputs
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


def _read_answers(name: str, clones: Path, loaded: LoadedInputs) -> list[tuple[str, str]]:
    """Return a set's true links, by the ids of the loaded sides."""
    origin = SETS[name]
    # Answers name a file without its folder, and some without its extension or with the wrong one.
    source_ids, target_ids = (
        {short: id for id in side["id"] for short in (Path(id).stem, Path(id).name)}
        for side in (loaded.sources, loaded.targets)
    )
    ((_, answers),) = iter_files(clones, origin.snapshot, f"{origin.folder}/{origin.answers}")
    rows = [re.findall(r"[^\s:,]+", line) for line in answers.decode().splitlines()]
    links = {
        (source_ids[row[0]], target_ids.get(target) or target_ids[Path(target).stem])
        for row in rows
        if row and row[0] in source_ids
        for target in row[1:]
    }
    return sorted(links)


def lay_out_documents(name: str, clones: Path, work: Path) -> Task:
    """Write a set's files under `work`, and return its task."""
    folder = work / "documents" / name
    _write_set(name, clones, folder)
    options: InputOptions = {"sources": f"{folder}/sources", "targets": f"{folder}/targets"}
    return Task(name, name, options, _read_answers(name, clones, read_inputs(options)))


def load_set(name: str, clones: Path) -> TraceSet:
    with tempfile.TemporaryDirectory() as work:
        task = lay_out_documents(name, clones, Path(work))
        loaded = read_inputs(task.options)
    sources, targets = (Artifacts(side.table, name) for side in (loaded.sources, loaded.targets))
    links = task.link_pairs(sources, targets)
    return TraceSet(name=name, sources=sources, targets=targets, links=links)
