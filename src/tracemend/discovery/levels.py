"""A level and a relation as `init` proposes them, and the globs that choose a level's files."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from tracemend.core.artifacts import RequiredSide
from tracemend.discovery.tree import escape_glob, folder_of, is_within, suffix_of

# Only a requirement tool's files have these, so a glob may take them at any depth.
TOOL_SUFFIXES = (".sdoc", ".trlc")


@dataclass(frozen=True)
class Level:
    """A table under `[levels]`, with what it holds today."""

    name: str
    description: str  # such as `12 requirements (StrictDoc) in docs`
    paths: Sequence[str]  # from the project's folder, which is itself the empty path
    files: Sequence[str] = ()  # those that it reads today
    kind: str = "documents"
    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    is_code: bool = False


@dataclass(frozen=True)
class ProposedRelation:
    """An entry of `[[relations]]`."""

    source: str
    target: str
    required: RequiredSide
    comment: str
    name: str | None = None
    has_gaps: bool = False  # by a quick search for ids; only `check` can say for certain


def choose_globs(
    base: str, wanted: Collection[str], unwanted: Collection[str], own_folders: Collection[str]
) -> tuple[list[str], list[str]]:
    """Return `include` and `exclude` globs for the wanted files, relative to the folder `base`.

    In `own_folders`, and where most files of a kind are wanted, the glob also takes those that are
    added later. That can hold for only one level, so no later file is in two.
    """
    include: list[str] = []
    exclude: list[str] = []

    def anchored(path: str) -> str:
        return escape_glob(f"/{path}".removeprefix(f"/{base}" if base else ""))

    for suffix in sorted(set(map(suffix_of, wanted))):
        rivals = [path for path in unwanted if suffix_of(path) == suffix and is_within(path, base)]
        if base and suffix in TOOL_SUFFIXES and not rivals:
            include.append(f"*{suffix}")
            continue
        by_folder = defaultdict(list)
        for path in sorted(path for path in wanted if suffix_of(path) == suffix):
            by_folder[folder_of(path)].append(path)
        for folder, own in by_folder.items():
            others = [path for path in rivals if folder_of(path) == folder]
            # The top of a project holds all kinds of files.
            may_glob = suffix in TOOL_SUFFIXES or bool(folder and suffix)
            if may_glob and (len(others) < len(own) or folder in own_folders):
                include.append(f"{anchored(folder)}/*{escape_glob(suffix)}")
                exclude += map(anchored, sorted(others))
            else:
                include += map(anchored, own)
    return include, exclude
