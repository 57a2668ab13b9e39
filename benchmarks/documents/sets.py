"""The CoEST community's trace sets, from the replication packages that hold them."""

import re
import tempfile
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from benchmarks.clones import iter_files
from tracemend.core.artifacts import Artifacts
from tracemend.core.pairs import Pairs
from tracemend.readers.project import read_inputs


@dataclass(frozen=True)
class TraceSet:
    name: str
    sources: Artifacts
    targets: Artifacts
    links: Pairs

    def sample_known_links(self, share: float, seed: int) -> Pairs:
        """Every link of a share of the linked sources."""
        linked = np.random.default_rng(seed).permutation(np.unique(self.links.sources))
        return self.links[self.links.has_source_in(linked[: round(share * len(linked))])]


@dataclass(frozen=True)
class SetOrigin:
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
    "etour": SetOrigin(_FTLR, "datasets/eTour", "req", "code", "etour_solution_links_english.txt"),
    "itrust": SetOrigin(_FTLR, "datasets/iTrust", "req", "code", "itrust_solution_links.txt"),
    "smos": SetOrigin(_FTLR, "datasets/smos", "req", "code", "smos_solution_links_italian.txt"),
    "albergate": SetOrigin(_FTLR, "datasets/albergate", "req", "code", "AnswerMatrix.txt"),
    "ebt": SetOrigin(_TRIAD, "dataset/ebt/originals", "source_Req.xml", "CC", "AnswerReq2CC.txt"),
    "libest": SetOrigin(
        _TRIAD, "dataset/libest/originals", "requirements", "test", "req_to_test_ground.txt"
    ),
    "cm1": SetOrigin(_LISSA, "datasets/req2req/CM1-NASA", "high", "low", "answer.csv"),
    "warc": SetOrigin(_LISSA, "datasets/req2req/WARC", "high", "low", "answer.csv"),
}


def write_set(name: str, clones: Path, folder: Path) -> None:
    """Write a set's `sources` and `targets` folders."""
    origin = SETS[name]
    for side, place in (("sources", origin.sources), ("targets", origin.targets)):
        top = f"{origin.folder}/{place}"
        files = {
            path.removeprefix(top).lstrip("/"): content
            for path, content in iter_files(clones, origin.snapshot, f"{top}(/.*)?")
        }
        if place.endswith(".xml"):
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
        write_set(name, clones, Path(folder))
        reading = read_inputs({"sources": f"{folder}/sources", "targets": f"{folder}/targets"})
    sources, targets = (Artifacts(side.table, name) for side in (reading.sources, reading.targets))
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
    return TraceSet(name, sources, targets, Pairs(*np.array(links).T).unique())
