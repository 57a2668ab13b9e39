"""Make the synthetic shop a git repository: python examples/make_shop.py FOLDER"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

SHOP = Path(__file__).parent / "shop"
START = {"message": "Start the shop", "author": "dev-a", "date": "2024-03-01T09:00:00Z"}
TAGS = {"v1.1": "HEAD~5", "v1.2": "HEAD"}


def make_shop(folder: Path) -> None:
    """Replay commits.jsonl, so that each commit brings in the first file that it lists."""
    left_out = shutil.ignore_patterns("commits.jsonl", "src", "__pycache__", ".*")
    shutil.copytree(SHOP, folder, ignore=left_out)
    (folder / "src").mkdir()
    _git(folder, "init", "--initial-branch=main")
    _commit(folder, START)
    for commit in map(json.loads, (SHOP / "commits.jsonl").read_bytes().splitlines()):
        path = commit["files"][0]
        if (SHOP / path).exists():
            shutil.copyfile(SHOP / path, folder / path)
        else:
            with (folder / path).open("a", newline="\n") as file:
                print(commit["diff"].rpartition("+")[2], file=file)
        _commit(folder, commit)
    for tag, revision in TAGS.items():
        _git(folder, "tag", tag, revision)


def _commit(folder: Path, commit: dict[str, str]) -> None:
    name = commit["author"]
    fields = {"NAME": name, "EMAIL": f"{name}@example.test", "DATE": commit["date"]}
    signature = {
        f"GIT_{role}_{field}": value
        for role in ("AUTHOR", "COMMITTER")
        for field, value in fields.items()
    }
    _git(folder, "add", "--all")
    _git(folder, "commit", "--allow-empty", "--message", commit["message"], **signature)


def _git(folder: Path, *arguments: str, **variables: str) -> None:
    """Without the user's own settings, so that the hashes are those in the manual."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    environment |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", **variables}
    command = ["git", *arguments]
    subprocess.run(command, cwd=folder, env=environment, check=True, stdout=subprocess.DEVNULL)


if __name__ == "__main__":
    if len(sys.argv) != 2 or Path(sys.argv[1]).exists():
        sys.exit("give one folder that does not exist yet: python examples/make_shop.py shop")
    make_shop(Path(sys.argv[1]))
