"""Write a plan as a commented `tracemend.toml`, in which a user's text stays text."""

import re
import textwrap
from collections.abc import Iterator, Sequence

from tracemend.core.errors import printable
from tracemend.discovery.code import TESTS
from tracemend.discovery.history import ProposedRule
from tracemend.discovery.levels import Level, ProposedRelation
from tracemend.discovery.plan import Plan
from tracemend.discovery.trackers import Tracker
from tracemend.output.terminal import format_count

_WIDTH = 100
_MAX_LEFT_OUT = 30
# The start of such a path would be read as a name, an address or the home folder.
_AMBIGUOUS_PATH = re.compile(r"[^/]*[=:]|[~\s]")


def write_config(plan: Plan) -> str:
    """Return the text of the config."""
    heading = (
        "Written by `tracemend init`. Edit it freely; `tracemend inspect` shows what it reads."
    )
    paragraphs = [_comment(heading)]
    if plan.levels:
        paragraphs += map(_format_level, plan.levels)
        paragraphs += map(_format_relation, plan.relations)
        paragraphs += _format_history_levels(plan)
    else:
        paragraphs += _format_history(plan)
    paragraphs += _format_results(plan)
    if plan.uses_commits:
        paragraphs += map(_format_rule, plan.rules)
    if plan.left_out:
        entries = list(plan.left_out.items())[:_MAX_LEFT_OUT]
        lines = [f"#   {_one_line(path)}: {_one_line(reason)}" for path, reason in entries]
        more = ["#   …"] * (len(plan.left_out) > _MAX_LEFT_OUT)
        paragraphs.append(["# Left out. Add to a level what does belong there.", *lines, *more])
    return "\n\n".join("\n".join(lines) for lines in paragraphs) + "\n"


def _format_level(level: Level) -> list[str]:
    lines = [*_comment(f"{level.description}."), f"[levels.{level.name}]"]
    lines += _assign(level.kind, list(map(_as_path, level.paths)))
    lines += _assign("include", level.include) + _assign("exclude", level.exclude)
    if level.is_code:
        lines.append('unit = "function"  # links end at functions and test cases, and not at files')
    return lines


def _format_relation(relation: ProposedRelation) -> list[str]:
    return [
        *_comment(relation.comment),
        "[[relations]]",
        *_assign("source", [relation.source]),
        *_assign("target", [relation.target]),
        *_assign("relation", [relation.name] if relation.name else []),
        *_assign("required", [relation.required]),
    ]


def _format_history(plan: Plan) -> Iterator[list[str]]:
    """Write the two sides of a project that has no requirements."""
    if plan.trackers:
        yield _format_trackers(plan)
    else:
        advice = "No tracker was found. Give an export, github:OWNER/REPO, gitlab:URL or jira:URL."
        yield [*_comment(advice), '# issues = "issues.csv"']
    yield ["# Each commit needs a link to an issue.", *_assign("commits", [plan.clone])]


def _format_history_levels(plan: Plan) -> Iterator[list[str]]:
    """Write the issues and the commits as levels, which are commented out unless they are used."""
    commits = ["[levels.commits]", *_assign("commits", [plan.clone])]
    if plan.uses_commits:
        yield commits
    if not (plan.history and plan.trackers):
        return
    comment = "Each commit needs a link to an issue."
    relation = _format_relation(ProposedRelation("issues", "commits", "target", comment))
    paragraphs = [["[levels.issues]", *_format_trackers(plan)], relation]
    if plan.traces_issues:
        yield from paragraphs
        return
    if not plan.uses_commits:
        paragraphs = [paragraphs[0], commits, relation, *map(_format_rule, plan.rules)]
    advice = "To trace issues to commits too, take the first # off each line below. Every command "
    yield _comment(f"{advice}will then download the issues, unless you pass --offline.")
    yield from ([f"# {line}" for line in lines] for lines in paragraphs)


def _format_trackers(plan: Plan) -> list[str]:
    lines = [line for each in plan.trackers for line in _comment(f"Issues: {each.description}.")]
    if any(tracker.lacks_site for tracker in plan.trackers):
        lines += _comment("Set JIRA_URL to its site. For another kind of tracker, give an export.")
    lines += _assign("issues", list(map(_locate, plan.trackers)))
    for other in plan.other_trackers:
        lines += _comment(f"Also found, and not used: {other.description}.")
    return lines


def _format_results(plan: Plan) -> Iterator[list[str]]:
    if plan.reports:
        comment = _comment("A requirement is verified only if its tests passed in these reports.")
        yield ["[check]", *comment, *_assign("results", list(map(_as_path, plan.reports)))]
    elif any(level.name == TESTS for level in plan.levels):
        advice = "No test reports were found. Name them to require that the linked tests passed."
        yield ["[check]", *_comment(advice), '# results = "reports/*.xml"']


def _format_rule(proposed: ProposedRule) -> list[str]:
    lines = _comment(f"This fits {format_count(proposed.commits, 'commit')} among the latest.")
    lines += ["[[check.waive]]", *_assign("reason", [proposed.rule.reason])]
    for key, patterns in proposed.rule.conditions.items():
        lines += _assign(key, patterns)
    return lines


def _locate(tracker: Tracker) -> str:
    return tracker.location if tracker.is_live else _as_path(tracker.location)


def _as_path(path: str) -> str:
    return f"./{path}" if _AMBIGUOUS_PATH.match(path) else path or "."


def _assign(key: str, values: Sequence[str]) -> list[str]:
    """Write a key with one string or a list of them, or nothing if there are none."""
    strings = list(map(_quote, values))
    if len(strings) < 2:
        return [f"{key} = {string}" for string in strings]
    if len(line := f"{key} = [{', '.join(strings)}]") <= _WIDTH:
        return [line]
    return [f"{key} = [", *(f"    {string}," for string in strings), "]"]


def _quote(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace('"', '\\"')
    return '"' + "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in escaped) + '"'


def _comment(text: str) -> list[str]:
    lines = textwrap.wrap(
        _one_line(text), _WIDTH - 2, break_long_words=False, break_on_hyphens=False
    )
    return [f"# {line}" for line in lines]


def _one_line(text: str) -> str:
    return printable(text.encode(errors="replace").decode())
