"""What `check` asks no link of, so that the page asks for none either."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from tracemend.audit.rules import Rule
from tracemend.audit.scope import Filters
from tracemend.audit.trace import Trace
from tracemend.core.options import SIDES, Per
from tracemend.decisions.established import Established
from tracemend.read.inputs import Reading


def exemptions(
    reading: Reading, established: Established, rules: Sequence[Rule]
) -> dict[Per, pl.DataFrame]:
    """`id`, `exemption` (why no link is needed), and whether that is `by_rule`, for each side.

    Links and waivers are set aside, so that no decision can outdate the answer.
    """
    undecided = replace(
        established, links=established.links.clear(), waivers=established.waivers.clear()
    )
    trace = Trace(replace(reading, in_range=None), undecided, Filters(), rules)
    return {
        side: trace.states(side)
        .filter(pl.col("state") != "orphan")
        .select("id", exemption="note", by_rule=pl.col("state") == "waived")
        for side in SIDES
    }
