"""Tell the layouts apart."""

from pathlib import Path

from tracemend.core.errors import InputError
from tracemend.read.datasets import btlink, tbert
from tracemend.read.datasets.dataset import DataSet


def read_dataset(path: Path) -> DataSet:
    """`path` is a folder that holds one set, or any one of a set's files."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder; check the path")
    folder = path if path.is_dir() else path.parent
    names = [file.name for file in sorted(folder.iterdir())] if path.is_dir() else [path.name]
    if projects := sorted({found[1] for found in map(btlink.FILE.fullmatch, names) if found}):
        if len(projects) > 1:
            raise InputError(
                f"{path}: it holds {len(projects)} sets; name a file of one, "
                f"such as {projects[0]}_TRAIN.csv"
            )
        return btlink.read(folder, projects[0])
    if prefixes := [found[1] for found in map(tbert.FILE.fullmatch, names) if found]:
        return tbert.read(folder, max(prefixes))  # the cleaned files, if both are there
    raise InputError(
        f"{path}: in neither T-BERT's layout (clean_issue.csv, clean_commit.csv, clean_link.csv) "
        "nor BTLink's (NAME_TRAIN.csv, NAME_DEV.csv, NAME_TEST.csv); give other files as "
        "--issues, --commits and --links"
    )
