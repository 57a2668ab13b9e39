"""One row for a feature on an input, beside one peer."""

from typing import NamedTuple

from benchmarks.speed.clock import Cost

HEADER = (
    "| Feature | Input | Beside | Shell or page, s | Beside, s | Ratio | Python, s | Beside, s "
    "| Ratio | Cores | GB |\n" + "|---" * 11 + "|"
)


class Times(NamedTuple):
    shell: Cost
    python: Cost | None = None  # a call, with its imports done


def format_row(feature: str, on: str, ours: Times, peer: str, theirs: Times) -> str:
    cells = [feature, on, peer]
    for own, other in zip(ours, theirs, strict=True):
        if own and other:
            cells += map(_format_number, (own.seconds, other.seconds, own.seconds / other.seconds))
        else:
            cells += [""] * 3
    seconds, busy, gigabytes = ours.shell
    cells += [f"{busy / seconds:.1f}", f"{gigabytes:.2f}"] if busy else [""] * 2
    return f"| {' | '.join(cells)} |"


def _format_number(number: float) -> str:
    return f"{number:.0f}" if number >= 10 else f"{number:#.2g}"
