"""The benchmarks' copies of tagged repositories, which must not give a link away."""

import subprocess
from pathlib import Path

from benchmarks.datasets.blinding import TagSyntax
from benchmarks.datasets.projects import lay_out_project
from benchmarks.datasets.tagged import TaggedSet

SYNTAX = TagSyntax(name="code", tag=r"# Implements .*", id=r"REQ-\d+")
SPECIFICATION = "# REQ-1 Start\nThe pump shall start.\n\n# REQ-2 Stop\nThe pump shall stop.\n"
START = "# Implements REQ-1\ndef start():\n    pass\n"
STOP = "\n\ndef stop():\n    # Implements REQ-2\n    pass  # unlike REQ-1\n"


def git(folder, *arguments):
    command = ["git", "-C", folder, "-c", "user.name=A", "-c", "user.email=a@example.com"]
    return subprocess.check_output([*command, *arguments], text=True)


def test_tags_become_links_and_leave_the_whole_history(tmp_path):
    clone = tmp_path / "pump"
    git(tmp_path, "init", "--quiet", clone)
    (clone / "spec.md").write_text(SPECIFICATION)
    for message, code in (("Start for REQ-1", START), ("Stop for REQ-2", START + STOP)):
        (clone / "pump.py").write_text(code)
        git(clone, "add", ".")
        git(clone, "commit", "--quiet", "--message", message)
    snapshot = f"shop/pump@{git(clone, 'rev-parse', 'HEAD').strip()}"
    tagged = TaggedSet("pump", "pump", snapshot, SYNTAX, sources=("spec.md",), targets=("*.py",))

    task = lay_out_project(tagged, tmp_path, tmp_path / "work", by_function=True)

    assert task.links == [("REQ-1", "pump.py::start"), ("REQ-2", "pump.py::stop")]
    history = git(Path(task.options["targets"]), "log", "--patch", "--", "pump.py")
    assert "Start for" in history
    assert "+def stop" in history
    assert "REQ" not in history
    assert "Implements" not in history
