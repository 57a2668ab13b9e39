"""What a check is called, and what it found, in the same words everywhere."""

import polars as pl

from tracemend.audit.gate import Check, Gate

_LONGEST_PART = 200  # of a line, in characters
_NAMES = {
    "suspect": "suspect links",
    "dangling": "unknown references",
    "unreleased": "issues fixed outside the range",
    "unverified": "not verified by a passed test",
    "self-approved": "self-approved commits",
}


def name_of(check: Check, gate: Gate) -> str:
    return f"{gate.trace.name(check.side)} linked or waived" if check.side else _NAMES[check.name]


def found_by(check: Check) -> str:
    if check.total is None:
        return f"{check.findings.height:,}"
    if not check.total:
        return "none in scope"
    covered = check.total - check.findings.height
    # Rounded down, so that 100% means all.
    return f"{covered:,} of {check.total:,} ({1000 * covered // check.total / 10:g}%)"


def limit_of(check: Check) -> str:
    if check.limit is None:
        return ""
    if check.total is None:
        return f"at most {check.limit}" if check.limit else "none"
    return f"at least {float(check.limit):g}%" if check.limit < 100 else "all"


def result_of(check: Check) -> str:
    return {True: "passed", False: "failed", None: "no limit"}[check.passed]


def shortened(text: pl.Expr) -> pl.Expr:
    """With commits' hashes as people quote them."""
    return text.str.replace_all(r"\b([0-9a-f]{10})(?:[0-9a-f]{30}|[0-9a-f]{54})\b", "$1")


def finding_lines(check: Check, likely: pl.DataFrame, most: int | None = None) -> list[list[str]]:
    """For each finding a line, and then one for each of its likely links."""
    ends = pl.concat_str("source", "target", separator=" → ", ignore_nulls=True)
    line = _spaced(ends, pl.col("title"), "(" + pl.col("note") + ")")
    rows = check.findings[:most].select(id=pl.coalesce("source", "target"), line=line)
    if not (side := check.side):
        return [[line] for line in rows["line"]]
    guess = guess_line("target" if side == "source" else "source")
    guesses = likely.filter(side=side).group_by(id=side).agg(guess)
    rows = rows.join(guesses, "id", "left", maintain_order="left")
    return [[line, *(guesses or ())] for _, line, guesses in rows.iter_rows()]


def guess_line(end: str) -> pl.Expr:
    """One end of a row of `link`, with its score."""
    score = pl.col("score").clip(upper_bound=0.99).round(2).cast(pl.String).str.pad_end(4, "0")
    return _spaced("maybe " + pl.col(end), score, pl.col(f"{end}_title")).alias("guess")


def _spaced(*parts: pl.Expr) -> pl.Expr:
    given = (shortened(part).str.head(_LONGEST_PART).replace("", None) for part in parts)
    return pl.concat_str(given, separator="  ", ignore_nulls=True)
