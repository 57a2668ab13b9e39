"""A synthetic history, as the authors of T-BERT and of BTLink would have saved it."""

import csv
from pathlib import Path

from tests import synthetic


def write_csv(path, *rows):
    path.parent.mkdir(exist_ok=True)
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)


def _fixes(size, seed):
    made = synthetic.history(size, seed=seed)
    return list(zip(made.issues, made.commits[::2], strict=True))


def tbert_set(folder="set", size=40, seed=0, times=("created", "closed")):
    folder, numbered = Path(folder), list(enumerate(_fixes(size, seed), 1 + 1000 * seed))
    write_csv(
        folder / "clean_issue.csv",
        ["", "created_at", "closed_at", "issue_comments", "issue_desc", "issue_id"],
        *(
            [n, *(f"{i[t]:%Y-%m-%d %H:%M:%S}" for t in times), i["title"], i["body"], f"{n}.0"]
            for n, (i, _) in numbered
        ),
    )
    write_csv(
        folder / "clean_commit.csv",
        ["", "commit_id", "commit_time", "diff", "files", "summary"],
        *(
            [n, c["sha"], c["date"], c["diff"], c["files"], f"{c['message']} ( # {n} ) , see # 1"]
            for n, (_, c) in numbered
        ),
    )
    links = ([n, commit["sha"], f"{n}.0"] for n, (_, commit) in numbered)
    write_csv(folder / "clean_link.csv", ["", "commit_id", "issue_id"], *links)
    return folder


def btlink_set(folder="set", name="shop"):
    """Each issue is listed with its own commit and with the next one."""
    fixes = _fixes(40, 0)
    for part, numbers in {"TRAIN": range(30), "DEV": range(30, 33), "TEST": range(33, 40)}.items():
        write_csv(
            Path(folder, f"{name}_{part}.csv"),
            ["label", "Issue_KEY", "Commit_SHA", "Issue_Text", "Commit_Text", "Commit_Code"],
            *(
                [
                    *(int(own is issue), issue["id"], commit["sha"]),
                    f"{issue['title']} {issue['body']}",
                    f"{own['id']} {commit['message']}\n\nTested.",
                    " MODIFY Cart.csCart AddItem ADD pom.xml",
                ]
                for n in numbers
                for issue in [fixes[n][0]]
                for own, commit in (fixes[n], fixes[(n + 1) % 40])
            ),
        )
    return Path(folder, f"{name}_TRAIN.csv")
