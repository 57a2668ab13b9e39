"""Run `check` on the change that a CI job or a push is about, as `python -m tracemend.ci`.

The GitHub Action, the GitLab template and the pre-commit hook all call this. Its arguments go to
`check`, after those in TRACEMEND_ARGUMENTS. TRACEMEND_RANGE is `auto`, `all` or a range.
"""

import json
import os
import shlex
import subprocess
import sys
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from tracemend import cli
from tracemend.core.errors import InputError
from tracemend.core.files import data_folder
from tracemend.core.progress import print_notice


@dataclass(frozen=True)
class Event:
    """A pull request or a push. A revision that it lacks is empty."""

    head: str
    base: str = ""  # what a pull request is to be merged into
    before: str = ""  # where a pushed branch was; all zeros for a new one
    default_branch: str = ""  # of the remote, unless that is the branch which was pushed


def main() -> None:
    with cli.prepare_process():
        arguments = [*_split_arguments(os.environ.get("TRACEMEND_ARGUMENTS", "")), *sys.argv[1:]]
        if "GITHUB_ACTIONS" in os.environ or "GITLAB_CI" in os.environ:
            fetch_history()
        names = {argument.partition("=")[0] for argument in arguments}
        if "--range" not in names and (revisions := choose_range()):
            arguments.append(f"--range={revisions}")
        try:
            print_notice(shlex.join(["tracemend", "check", *arguments]))
            cli.run_command(["check", *arguments])
        finally:
            if (outputs := os.environ.get("GITHUB_OUTPUT")) and not has_private_snapshot():
                with Path(outputs).open("ab") as file:
                    file.write(b"issues-are-public=true\n")


def choose_range() -> str | None:
    """Return the range to check, or None for the whole project."""
    chosen = os.environ.get("TRACEMEND_RANGE") or "auto"
    if chosen != "auto":
        return None if chosen == "all" else chosen
    event = _read_pre_commit_event() or _read_github_event() or _read_gitlab_event()
    return find_range(event) if event else None


def find_range(event: Event) -> str | None:
    """Return the commits that an event adds, or None if it has nothing to be compared with.

    The range starts at a common ancestor, so it means the same for commits and for documents.
    """
    if not _obtain_commit(event.head):
        raise _missing_commit_error(event.head)
    if event.base:
        if not _obtain_commit(event.base):
            raise _missing_commit_error(event.base)
        start = _find_fork(event.base, event.head)
    else:
        start = _find_fork(event.before, event.head) if _obtain_commit(event.before) else None
        # A new or rebased branch also holds commits of the default branch, which it did not add.
        if start != event.before and event.default_branch:
            start = _find_fork(f"refs/remotes/origin/{event.default_branch}", event.head)
    if start is None:
        return None
    return "..".join(_git("rev-parse", "--short=10", commit) for commit in (start, event.head))


def fetch_history() -> None:
    """Complete a shallow clone, since links are also declared in commits outside the range."""
    if _git("rev-parse", "--is-shallow-repository") != "true":
        return
    branches = "+refs/heads/*:refs/remotes/origin/*"
    if not _fetch("--unshallow", "--tags", "origin", branches, _git("rev-parse", "HEAD")):
        raise InputError(
            "this is a shallow clone, and git could not fetch the rest; check out the whole "
            "history, with `fetch-depth: 0` on GitHub or `GIT_DEPTH: 0` on GitLab"
        )


def has_private_snapshot() -> bool:
    """Whether any tracker but this GitHub repository's own was downloaded with a token.

    A pull request from any fork can read a public repository's cache.
    """
    from tracemend.readers.remote.addresses import parse_address
    from tracemend.readers.remote.store import DownloadStore, snapshot_path

    own = parse_address("github:{GITHUB_SERVER_URL}/{GITHUB_REPOSITORY}".format_map(os.environ))
    for database in data_folder().glob("trackers/*/downloads.sqlite"):
        with closing(DownloadStore(database)) as store:
            if store.get_note("signed in") and database.parent != snapshot_path(own).parent:
                return True
    return False


def _read_github_event() -> Event | None:
    if not (path := os.environ.get("GITHUB_EVENT_PATH")):
        return None
    event = json.loads(Path(path).read_bytes())
    if pull := event.get("pull_request"):
        # The checkout is a trial merge, whose own commit cites no issue.
        return Event(head=pull["head"]["sha"], base=pull["base"]["sha"])
    if group := event.get("merge_group"):
        return Event(head=group["head_sha"], base=group["base_sha"])
    if os.environ.get("GITHUB_EVENT_NAME") == "push" and event["ref"].startswith("refs/heads/"):
        default = event["repository"]["default_branch"]
        return Event(
            head=event["after"],
            before=event["before"],
            default_branch="" if event["ref"] == f"refs/heads/{default}" else default,
        )
    return None


def _read_gitlab_event() -> Event | None:
    get = os.environ.get
    if base := get("CI_MERGE_REQUEST_DIFF_BASE_SHA"):
        # The source's hash is set only if the pipeline runs on a trial merge.
        head = get("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA") or os.environ["CI_COMMIT_SHA"]
        return Event(head=head, base=base)
    if get("CI_PIPELINE_SOURCE") == "push" and (branch := get("CI_COMMIT_BRANCH")):
        default = os.environ["CI_DEFAULT_BRANCH"]
        return Event(
            head=os.environ["CI_COMMIT_SHA"],
            before=os.environ["CI_COMMIT_BEFORE_SHA"],
            default_branch="" if branch == default else default,
        )
    return None


def _read_pre_commit_event() -> Event | None:
    base, head = os.environ.get("PRE_COMMIT_FROM_REF"), os.environ.get("PRE_COMMIT_TO_REF")
    return Event(head=head, base=base) if base and head else None


def _split_arguments(text: str) -> list[str]:
    """Split at spaces and respect quotes, as a shell does, but expand nothing."""
    try:
        return shlex.split(text)
    except ValueError as error:
        raise InputError(f"the arguments cannot be read ({error}); correct their quotes") from None


def _obtain_commit(commit: str) -> bool:
    """Fetch a commit that the clone lacks, such as a replaced one. Return whether it is there."""
    if not commit.strip("0"):
        return False
    is_here = _git("rev-parse", "--verify", "--quiet", f"{commit}^{{commit}}")
    return bool(is_here) or _fetch("--no-tags", "--", "origin", commit)


def _missing_commit_error(commit: str) -> InputError:
    return InputError(
        f"the clone lacks the commit {commit}, and git could not fetch it; check out the "
        "repository with its whole history before this step"
    )


def _find_fork(first: str, second: str) -> str | None:
    return _git("merge-base", "--", first, second) or None


def _git(*arguments: str) -> str:
    """Return what git prints, which is nothing if it fails."""
    return subprocess.run(["git", *arguments], capture_output=True).stdout.decode().strip()


def _fetch(*arguments: str) -> bool:
    """Fetch with the credentials that the checkout left in the clone, and never ask for others."""
    command = ["git", "fetch", "--quiet", "--no-recurse-submodules", *arguments]
    return not subprocess.run(command, env=os.environ | {"GIT_TERMINAL_PROMPT": "0"}).returncode


if __name__ == "__main__":
    main()
