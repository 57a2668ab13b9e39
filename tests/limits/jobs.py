"""Every verb that writes, in each of its formats. One process runs them all, to start only once.

    python -m tests.limits.jobs PROJECT OUT MISHAP

prints, for each output, the command's exit status and what it wrote to standard error.
"""

import contextlib
import io
import json
import os
import random
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

from tests.limits.samples import SAMPLES
from tests.synthetic import history, write_files

ROOT = Path(__file__).parents[2]
HISTORY = "--issues issues.jsonl --commits commits.jsonl"
DOCUMENTS = "--sources requirements.md --targets src"
TABLES = ("csv", "jsonl", "parquet", "xlsx")

JOBS = {
    **{f"links.{suffix}": f"link {HISTORY} --top all --learner none" for suffix in TABLES},
    "learnt.csv": f"link {HISTORY} --learner self-training --rounds 1 --seed 7",
    "documents.csv": f"link {DOCUMENTS}",
    "artifacts.jsonl": f"inspect {HISTORY}",
    **{f"explained.{suffix}": f"explain {DOCUMENTS}" for suffix in ("html", "json", "csv")},
    **{f"scores.{s}": f"evaluate {HISTORY} --model tfidf --folds 2" for s in ("html", "csv")},
    "saved.model": f"train {HISTORY} --model evidence --learner none",
    **{f"check.{suffix}": f"check {HISTORY}" for suffix in ("txt", "json", "xml")},
    **{f"matrix.{suffix}": f"export {HISTORY}" for suffix in ("html", "xlsx", "csv", "qrels")},
    "fixes.json": f"export {HISTORY} --format pyszz",
    "copy.reqifz": "export --sources sources.reqifz --targets src --links known.csv",
    "copy": "export --sources spec --targets src --links tool.csv --format strictdoc",
    "decisions.jsonl": f"waive SHOP-20 --reason duplicate --by dev-a {HISTORY}",
}  # fmt: skip


def lay_out():
    """The inputs, in the working directory."""
    project, rng = history(24, cited=16), random.Random(0)
    project.inputs()
    texts = [issue["body"] for issue in project.issues[:8]]
    sections = (f"## REQ-{n} Rule\n{text}\n" for n, text in enumerate(texts))
    Path("sources.reqifz").write_bytes(SAMPLES["sources.reqifz"])
    files = {
        "requirements.md": "".join(sections),
        "spec/a.sdoc": SAMPLES["sources.sdoc"].decode(),
        "known.csv": "source,target\na,part0.py\n",
        "tool.csv": "source,target\nR-1,part0.py\n",
    }
    code = {f"src/part{n}.py": " ".join(rng.sample(t.split(), 9)) for n, t in enumerate(texts)}
    write_files(".", files | code)


def run_all(out, mishap="none", **environment):
    Path(out).mkdir(exist_ok=True)
    command = [sys.executable, "-m", __name__, Path.cwd(), out, mishap]
    done = subprocess.run(command, cwd=ROOT, env=os.environ | environment, capture_output=True)
    assert (done.returncode, done.stderr.decode()) == (0, "")
    return json.loads(done.stdout)


@contextlib.contextmanager
def _full_disk():
    """No file can grow beyond a few bytes."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def _signal_at_each_temp_file(out, signals):
    """A real signal, at the worst moment: the temporary file is whole, and about to be renamed."""

    def hook(event, arguments):
        if event == "os.rename" and Path(arguments[0]).resolve().is_relative_to(out.resolve()):
            signal.raise_signal(signals[-1])

    sys.addaudithook(hook)


def _run(arguments, mishap):
    from tracemend.cli import main

    sys.argv = ["tracemend", *arguments]
    said, status = io.TextIOWrapper(io.BytesIO()), 0
    with (
        contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO())),
        contextlib.redirect_stderr(said),
        _full_disk() if mishap == "full" else contextlib.nullcontext(),
    ):
        try:
            main()
        except SystemExit as end:
            status = end.code
    said.seek(0)
    return status, said.read()


def _run_jobs(project, out, mishap):
    os.chdir(project)
    if threads := os.environ.get("POLARS_MAX_THREADS"):
        os.cpu_count = lambda: int(threads)
    time.perf_counter = lambda: 0.0  # `evaluate` reports how long each method took
    signals, results = [], {}
    if mishap == "signal":
        _signal_at_each_temp_file(Path(out), signals)
    for number, (name, command) in enumerate(JOBS.items()):
        signals.append([signal.SIGINT, signal.SIGTERM][number % 2])
        option = "--decisions" if name == "decisions.jsonl" else "--out"
        results[name] = _run([*command.split(), option, f"{out}/{name}"], mishap)
    print(json.dumps(results))


if __name__ == "__main__":
    _run_jobs(*sys.argv[1:])
