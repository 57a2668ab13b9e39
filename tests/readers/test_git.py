import os
import shutil
from datetime import UTC, datetime
from pathlib import Path

import polars as pl
import pytest

import tracemend
from tests.repos import Repo
from tracemend import InputError
from tracemend.readers.git.diffs import DIFF_BYTES, MAX_PATHS, max_diff_bytes
from tracemend.readers.git.history import read_history
from tracemend.readers.git.repository import Repository


@pytest.fixture
def repo():
    repo = Repo("app")
    repo.commit("Start", {"src/cart.py": "total = 0\n", "README": "A shop\n"})
    repo.commit("Count\n\nOne by one.\n", {"src/cart.py": "total = 1\n"})
    repo.commit("Double", {"src/cart.py": "total = 2\n"})
    return repo


def read(path, **options):
    """The commits by their subjects."""
    rows = tracemend.inspect(commits=path, **options).artifacts.iter_rows(named=True)
    return {row["title"]: row for row in rows}


def diffs(path):
    return {title: row["diff"] for title, row in read(path).items()}


def test_a_commit_is_read_with_all_its_fields(repo):
    row = read(repo)["Count"]
    timestamp = datetime(2024, 1, 1, 11, tzinfo=UTC)
    expected = {
        "id": repo.git("rev-parse", "HEAD~"),
        "kind": "commit",
        "body": "One by one.",
        "created": timestamp,
        "committed": timestamp,
        "author": "Author One",
        "email": "one@example.test",
        "committer": "Author One",
        "parents": [repo.git("rev-parse", "HEAD~2")],
        "paths": ["src/cart.py"],
        "diff": "@@\n-total = 0\n+total = 1",
    }
    assert {column: row[column] for column in expected} == expected


def test_a_merge_stands_for_the_commits_that_it_brings_in(repo):
    repo.switch("tax", create=True)
    repo.commit("Tax", {"tax.py": "rate = 7\n"})
    repo.switch("main")
    repo.commit("Meanwhile", {"README": "A big shop\n"})
    merge = repo.merge("tax", "Merge")
    rows = read(repo)
    assert (rows["Merge"]["paths"], rows["Merge"]["diff"]) == (["tax.py"], "@@\n+rate = 7")
    assert {t: row["merged_by"] for t, row in rows.items() if row["merged_by"]} == {"Tax": merge}


@pytest.mark.parametrize("lines", [1, 2000])
def test_a_cherry_pick_is_the_same_change_wherever_it_lands(repo, lines):
    old = "".join(f"line {number}\n" for number in range(8))
    repo.commit("Base", {"big.txt": old})
    repo.git("branch", "release")
    repo.commit("Shift", {"big.txt": "top\n" * 500 + old})
    fix = repo.commit("Fix", {"big.txt": "top\n" * 500 + old + "a fixed line\n" * lines})
    repo.switch("release")
    copy = repo.cherry_pick(fix)
    commits = tracemend.inspect(commits=repo, all_branches=True).artifacts
    change = commits.filter(id=fix)["change"].item()
    assert set(commits.filter(change=change)["id"]) == {fix, copy}


def test_empty_commits_are_kept_and_are_not_one_change(repo):
    repo.commit("Nothing")
    repo.commit("")
    rows = read(repo)
    for title in ("Nothing", ""):
        assert (rows[title]["paths"], rows[title]["diff"], rows[title]["change"]) == ([], "", None)


def test_other_branches_and_tags_are_read_when_asked_for(repo):
    repo.switch("draft", create=True)
    repo.commit("Tagged")
    repo.git("tag", "--annotate", "--message=One", "v1")
    repo.git("reset", "--hard", "main")
    repo.commit("Draft")
    repo.switch("main")
    repo.git("tag", "a-file", "HEAD:README")
    assert set(read(repo)) == {"Start", "Count", "Double"}
    assert set(read(repo, all_branches=True)) == {"Start", "Count", "Double", "Tagged", "Draft"}
    assert set(read(repo, range="main..draft")) == {"Draft"}
    assert set(read(repo, range="draft..v1")) == {"Tagged"}


@pytest.mark.parametrize("revisions", ["..HEAD", "...HEAD", " ..main", "..", "app=..HEAD", [""]])
def test_a_range_without_a_start_is_refused(repo, revisions):
    repo.commit("Start", {"a.py": "a = 1\n"})
    with pytest.raises(InputError, match="has no start"):
        tracemend.inspect(commits={"app": repo}, range=revisions)


def test_a_range_limits_the_commits_and_links_that_are_reported(repo):
    repo.commit("fix #1")
    latest = repo.commit("fix #2")
    Path("issues.csv").write_text("id,title\n1,Old\n2,New\n")
    found = tracemend.inspect(issues="issues.csv", commits=repo, range="HEAD~..HEAD")
    assert found.artifacts.filter(kind="commit")["id"].to_list() == [latest]
    assert found.declared.select("source", "target").rows() == [("2", latest)]
    assert read(repo, range="HEAD..HEAD") == {}


@pytest.mark.parametrize("revisions", ["v9..HEAD", "1" * 40 + "..HEAD", "--all", "README"])
def test_an_unknown_range_is_refused(repo, revisions):
    with pytest.raises(InputError, match=r"app: the range .* write it as A\.\.B"):
        read(repo, range=revisions)


def test_a_shallow_clone_gives_what_it_has_and_more_after_a_fetch(repo, caplog):
    clone = repo.clone("shallow", "--depth=2")
    assert diffs(clone) == {"Double": diffs(repo)["Double"], "Count": None}
    assert "git fetch --unshallow" in caplog.text
    repo.git("-C", clone.resolve(), "fetch", "--unshallow")
    assert diffs(clone) == diffs(repo)


@pytest.mark.parametrize("checkout", ["--checkout", "--no-checkout"])
@pytest.mark.parametrize("omitted", ["blob:none", "tree:0", "tree:1"])
def test_a_partial_clone_keeps_every_commit_and_downloads_nothing(repo, caplog, omitted, checkout):
    repo.commit("Map", {".mailmap": "Author One <one@example.test>\n"})
    clone = repo.clone("partial", f"--filter={omitted}", checkout)
    objects = sorted(clone.glob(".git/objects/**/*.*"))

    partial = diffs(clone)

    assert (len(partial), partial["Count"]) == (4, None)
    assert "without their full diff" in caplog.text
    assert sorted(clone.glob(".git/objects/**/*.*")) == objects
    repo.git("-C", clone.resolve(), "fetch", "--refetch", "--no-filter")
    assert diffs(clone) == diffs(repo)


def test_a_partial_clone_does_not_get_the_diffs_of_a_full_one_that_stood_in_its_place(repo):
    full = repo.clone("place")
    assert diffs(full)["Count"]
    shutil.rmtree(full)
    assert diffs(repo.clone("place", "--filter=blob:none", "--no-checkout"))["Count"] is None


def test_a_missing_blob_costs_only_its_own_file(repo):
    repo.commit("Two", {"kept.txt": "kept\n", "lost.txt": "lost\n"})
    blob = repo.git("rev-parse", "HEAD:lost.txt")
    Path(repo, ".git/objects", blob[:2], blob[2:]).unlink()
    row = read(repo)["Two"]
    assert (row["paths"], row["diff"]) == (["kept.txt", "lost.txt"], "@@\n+kept")


def test_odd_bytes_keep_the_commit_whole(repo):
    content = b"caf\xe9\n" + b"x" * 8000 + b"\n"
    repo.git("config", "i18n.commitEncoding", "latin1")
    repo.commit(b"Caf\xe9\n\n\x01\x1e\x1f\x1b[31m\nend", {os.fsdecode(b"caf\xe9.txt"): content})
    repo.commit("Control", {'a\nb\t".txt': "\x01\x1e\ndiff --git a b\n@@ -1 +1 @@\n"})
    repo.commit("Nul", {os.fsdecode(b"caf\xe9.txt"): content + b"\0\n\0end\n"})
    repo.commit("Name", author=os.fsdecode(b"Auth\xe9r Two <two@example.test>"))
    rows = read(repo)
    assert rows["Café"]["body"] == "\x01\x1e\x1f\x1b[31m\nend"
    assert rows["Café"]["paths"] == ["caf\ufffd.txt"]
    assert rows["Café"]["diff"].startswith("@@\n+caf\ufffd\n+xxx")
    assert rows["Control"]["paths"] == ['a\nb\t".txt']
    assert rows["Control"]["diff"] == "@@\n+\x01\x1e\n+diff --git a b\n+@@ -1 +1 @@"
    assert rows["Nul"]["diff"].endswith("\n+\0\n+\0end")
    assert rows["Name"]["author"] == "Authér Two"


def test_huge_binary_and_vendored_files_are_named_but_not_diffed(repo):
    unread = {
        "generated.txt": "row\n" * 100_000,
        "logo.png": b"\x89PNG\0\0",
        "node_modules/left/index.js": "vendored\n",
        "yarn.lock": "locked\n",
    }
    repo.commit("Mixed", unread | {"z[1]*.py": "own\n"})
    row = read(repo)["Mixed"]
    assert (row["paths"], row["diff"]) == ([*unread, "z[1]*.py"], "@@\n+own")


def test_a_large_commit_is_capped(repo):
    repo.commit("Import", {f"lib/{n}.py": f"value = {n}\n" * 100 for n in range(250)})
    row = read(repo)["Import"]
    assert len(row["paths"]) == MAX_PATHS
    assert DIFF_BYTES / 2 < len(row["diff"]) <= DIFF_BYTES


def test_a_moved_or_deleted_file_has_no_lines(repo):
    repo.commit("Move", {"src/cart.py": None, "cart.py": "total = 2\n", "README": None})
    row = read(repo)["Move"]
    assert (row["paths"], row["diff"]) == (["README", "cart.py", "src/cart.py"], "")


@pytest.mark.parametrize("options", [[], ["--bare"]])
def test_a_mailmap_makes_two_addresses_one_author(repo, options):
    mailmap = "Author One <one@example.test> <home@example.test>\n"
    repo.commit("Map", {".mailmap": mailmap}, author="A. One <home@example.test>")
    people = {(r["author"], r["email"]) for r in read(repo.clone("copy", *options)).values()}
    assert people == {("Author One", "one@example.test")}


def test_a_new_mailmap_renames_commits_that_were_read_before(repo):
    repo.commit("At home", {"a": "1"}, author="A. One <home@example.test>")
    assert read(repo)["At home"]["author"] == "A. One"
    repo.commit("Map", {".mailmap": "Author One <home@example.test>\n"})
    assert read(repo)["At home"]["author"] == "Author One"
    Path(repo.path, ".mailmap").write_text("Author Two <home@example.test>\n")
    assert read(repo)["At home"]["author"] == "Author Two"


@pytest.mark.parametrize(("needs_diff", "count"), [(pl.col("in_range"), 1), (pl.lit(False), 0)])
def test_changes_are_read_only_for_the_commits_that_need_them(repo, needs_diff, count):
    rows, _ = read_history(Path(repo.path), ranges=["HEAD~..HEAD"], needs_diff=needs_diff)
    assert (rows.height, rows["diff"].count(), rows["paths"].count()) == (3, count, count)


@pytest.mark.parametrize("commits", [0, 1, 65_536, 65_537, 500_000, 1_400_000])
def test_all_diffs_of_a_history_fit_in_half_a_gigabyte(commits):
    assert commits * max_diff_bytes(commits) <= 1 << 29
    assert (max_diff_bytes(commits) == DIFF_BYTES) == (commits <= 65_536)


def test_every_form_of_a_repository_reads_alike(repo):
    repo.git("worktree", "add", "--detach", "../tree")
    outer = Repo("outer")
    outer.git("-c", "protocol.file.allow=always", "submodule", "add", repo.path, "inner")
    outer.commit("Add a submodule")
    bare, borrowing = repo.clone("bare", "--bare"), repo.clone("lent", "--reference", repo.path)
    for path in (bare, borrowing, "tree", "outer/inner", "app/.git"):
        assert diffs(path) == diffs(repo)
    assert read("app/.git")["Start"]["projects"] == ["*/app"]
    assert read(outer)["Add a submodule"]["paths"] == [".gitmodules", "inner"]


def test_sha_256_hashes():
    repo = Repo("app", "--object-format=sha256")
    commit = repo.commit("Start", {"a.txt": "one\n"})
    row = read(repo)["Start"]
    assert (len(commit), row["id"], row["diff"]) == (64, commit, "@@\n+one")


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("empty", "empty: the repository has no commits; give one"),
        ("plain", "plain: git cannot open it .not a git repository.*; give the folder of a clone"),
        (
            "app/src",
            "app/src: not a git repository, but the folder 'src/' inside one; give the top",
        ),
        ("absent", "absent: cannot be read .No such file.*; check the path"),
    ],
)
def test_what_is_no_history_is_refused(repo, path, message):
    Repo("empty")
    Path("plain").mkdir()
    with pytest.raises(InputError, match=rf"\A{message}.*\Z"):
        read(path)


def test_a_lost_commit_is_reported(repo):
    commit = repo.git("rev-parse", "HEAD~")
    Path(repo, ".git/objects", commit[:2], commit[2:]).unlink()
    with pytest.raises(InputError, match=r"app: git could not read the history .*git fsck"):
        read(repo)


def test_a_missing_git_is_named(repo, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(InputError, match="needs the `git` program"):
        read(repo)


def test_no_configuration_changes_a_result_or_runs_a_program(repo, tmp_path, monkeypatch):
    repo.commit("Accent", {"é.py": "one\n", ".gitattributes": "* diff=own\nREADME -diff\n"})
    plain = read(repo)
    shutil.rmtree(os.environ["TRACEMEND_CACHE"])

    program = tmp_path / "program"
    program.write_text(f"#!/bin/sh\n: > '{tmp_path}/ran'\n")
    program.chmod(0o755)
    settings = f"""
        [diff]\nexternal = {program}\nnoprefix = true\nrenames = copies
        [diff "own"]\ntextconv = {program}\ncommand = {program}
        [log]\nshowSignature = true\nshowRoot = false
        [gpg]\nprogram = {program}
        [color]\nui = always
        [core]\nquotepath = true\nabbrev = 5\nfsmonitor = {program}\npager = {program}
        [i18n]\nlogOutputEncoding = utf-16
    """
    (tmp_path / ".gitconfig").write_text(settings)
    with Path(repo, ".git/config").open("a") as config:
        config.write(settings)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("GIT_EXTERNAL_DIFF", str(program))
    monkeypatch.setenv("GIT_DIR", str(Repo("other").path / ".git"))  # as inside a hook

    assert read(repo) == plain
    assert not (tmp_path / "ran").exists()


def test_a_second_run_reads_only_new_commits(repo, monkeypatch):
    first = read(repo)
    new = repo.commit("Triple", {"src/cart.py": "total = 3\n"})
    asked, records = set(), Repository.stream_git

    def spy(repository, *arguments, lines, separator):
        lines = list(lines)
        if "log" in arguments or "diff-tree" in arguments:
            asked.update(line.split()[0] for line in lines)
        return records(repository, *arguments, lines=lines, separator=separator)

    monkeypatch.setattr(Repository, "stream_git", spy)
    second = read(repo)
    assert asked == {new}
    assert second.pop("Triple")["diff"] == "@@\n-total = 2\n+total = 3"
    assert second == first


def test_a_damaged_cache_changes_nothing(repo):
    first = read(repo)
    for file in Path(os.environ["TRACEMEND_CACHE"]).iterdir():
        file.write_bytes(file.read_bytes()[:-20])
    assert read(repo) == first


def use_git_without(option, monkeypatch, answer):
    """Put a git on the PATH that gives this answer to an option, as an older one does."""
    script = Path("bin/git").resolve()
    script.parent.mkdir()
    lines = ["#!/bin/sh", f'case "$*" in *{option}*) {answer};; esac']
    script.write_text("\n".join([*lines, f'exec {shutil.which("git")} "$@"']))
    script.chmod(0o755)
    monkeypatch.setenv("PATH", f"{script.parent}{os.pathsep}{os.environ['PATH']}")


@pytest.mark.skipif(os.name == "nt", reason="it needs a shell script")
def test_a_git_that_knows_only_sha1_will_do(repo, monkeypatch):
    use_git_without("--object-format=", monkeypatch, "exit 129")
    assert read_history(repo.path)[0].height == 3


@pytest.mark.skipif(os.name == "nt", reason="it needs a shell script")
def test_a_git_that_is_too_old_is_named_as_the_cause(repo, monkeypatch):
    use_git_without("--show-object-format", monkeypatch, r"printf '%s\n' $6 '' a b; exit")
    with pytest.raises(InputError, match=r"needs git 2\.25 or later"):
        read_history(repo.path)
