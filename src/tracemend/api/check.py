"""`tracemend.check`, and the report that it shares with `export`."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Unpack

import polars as pl

from tracemend.api.impact import compare_revisions
from tracemend.api.inputs import (
    InputLoader,
    OutputCheck,
    list_paths,
)
from tracemend.api.since import load_earlier
from tracemend.audit.baseline import Baseline, CheckedRevision
from tracemend.audit.checks import AuditReport
from tracemend.audit.coverage import Coverage
from tracemend.audit.impact.links import RelationVersion
from tracemend.audit.impact.narrowing import narrow_coverage
from tracemend.audit.impact.report import Impact
from tracemend.audit.markdown import render_markdown
from tracemend.audit.policy import Policy, commits_needing_diffs
from tracemend.audit.render import (
    format_verdict,
    list_json_fields,
    render_json,
    render_junit,
    render_text,
)
from tracemend.audit.sarif import render_sarif
from tracemend.audit.unread_digests import UnreadDigests
from tracemend.core.artifacts import Artifacts, unqualified_ids
from tracemend.core.errors import InputError
from tracemend.core.files import check_writable
from tracemend.core.formats import CheckFormat
from tracemend.core.options import (
    InputOptions,
    LinkSettings,
    OptionalPaths,
    OptionalStrings,
    StrPath,
    require_choice,
)
from tracemend.decisions.accepted_text import compare_accepted
from tracemend.decisions.known_links import DecisionApplier
from tracemend.decisions.store import DecisionStore
from tracemend.output.notebook import Result, ShownTable
from tracemend.output.tables import iter_json_object, open_output
from tracemend.readers.config import (
    require_decisions_file,
)
from tracemend.readers.input import TODAY, FileVersions, as_sequence, parse_named_paths
from tracemend.readers.levels import Levels
from tracemend.readers.project import LoadedInputs
from tracemend.readers.results.reports import find_result_files
from tracemend.references.needs import find_needs

_RENDERERS = {
    "text": render_text,
    "json": render_json,
    "junit": render_junit,
    "markdown": render_markdown,
    "sarif": render_sarif,
}
_FORMAT_BY_SUFFIX: dict[str, CheckFormat] = {
    ".txt": "text",
    ".json": "json",
    ".xml": "junit",
    ".md": "markdown",
    ".sarif": "sarif",
}
_LIKELY_SCHEMA = pl.Schema(
    dict.fromkeys(("between", "side", "source", "target"), pl.String())
    | {"score": pl.Float64()}
    | dict.fromkeys(("status", "source_title", "target_title"), pl.String())
)


class Audit(Result):
    """The result of `check`. In each table, `between` names the two sides or levels.

    Attributes
    ----------
    likely : polars.DataFrame
        With `suggest`, up to three guesses for each orphan that needs a link.
    """

    def __init__(self, report: AuditReport, likely: pl.DataFrame) -> None:
        self._report = report
        self.likely = likely

    @property
    def passed(self) -> bool:
        """Whether no check failed. `bool()` of the result is the same."""
        return self._report.passed

    @property
    def checks(self) -> pl.DataFrame:
        """What was measured: `check`, `findings`, `total`, `limit`, `passed` and `old`."""
        return self._report.checks

    @property
    def findings(self) -> pl.DataFrame:
        """What the checks counted, whether it `fails` one, and with `since` whether it is `old`."""
        return self._report.findings

    @property
    def artifacts(self) -> pl.DataFrame:
        """Everything in scope, with its `state`: linked, waived, exempt or orphan."""
        return self._report.artifacts

    @property
    def waivers(self) -> pl.DataFrame:
        """What was waived: its `id`, the `finding` that it would be, and the `reason`."""
        return self._report.waivers

    @property
    def differences(self) -> pl.DataFrame:
        """Each changed end of a finding's link: `side`, `before`, `after` and `words`."""
        return self._report.differences

    @property
    def changes(self) -> pl.DataFrame:
        """With a range over documents: each change, its `words`, and what it `reaches`."""
        return self._impact.change_table

    @property
    def links(self) -> pl.DataFrame:
        """With a range over documents: the links gained and lost, and a changed source's others."""
        return self._impact.link_table

    @property
    def tests(self) -> pl.DataFrame:
        """With a range over documents: the test cases to run again."""
        return self._impact.test_table

    @property
    def _impact(self) -> Impact:
        return self._report.impact or Impact("", ends=(), relations=())

    @property
    def has_target(self) -> pl.DataFrame:
        """With `suggest`, the probability that each orphan `source` has a target at all."""
        return self._report.has_target

    def render(self, format: CheckFormat = "text") -> str:
        """Return the report as the command prints it.

        Parameters
        ----------
        format : {"text", "json", "junit", "markdown", "sarif"}
            Text and Markdown list the first findings of each check, and SARIF as many as GitHub
            takes. JSON and JUnit list all.

        Returns
        -------
        str

        Raises
        ------
        InputError
            If the format is unknown.

        Examples
        --------
        >>> print(tracemend.check(issues="jira.csv", commits=".").render("junit"))
        <?xml ...
        """
        require_choice("format", format, CheckFormat)
        return _RENDERERS[format](self._report, self.likely)

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        return self.render()

    def _headline(self) -> str:
        return f"{format_verdict(self._report)}, for {self._report.scope}"

    def _display(self) -> list[str | ShownTable]:
        findings = self.findings.sort("fails", descending=True, maintain_order=True)
        return [
            ShownTable("Checks", self.checks, "checks", max_rows=self.checks.height),
            ShownTable("Findings", findings, "findings"),
            ShownTable("Guesses for the orphans", self.likely, "likely"),
        ]


def check(
    *,
    version: OptionalStrings = None,
    type: OptionalStrings = None,
    resolution: OptionalStrings = None,
    results: OptionalPaths = None,
    since: OptionalStrings = None,
    suggest: bool = False,
    model: StrPath | None = None,
    seed: int = 0,
    out: OptionalPaths = None,
    format: CheckFormat | None = None,
    **inputs: Unpack[InputOptions],
) -> Audit:
    """Measure coverage, and find orphans, unknown references and suspect links.

    Only declared and accepted links count. A failed check is a result, not an error. With a
    `range` over documents, it also finds what changed, and the links that this leaves outdated.

    Parameters
    ----------
    version, type, resolution : str or list of str, optional
        Only the issues with one of these fix versions, types or labels, or resolutions.
    results : path or list of paths, optional
        Test results as JUnit XML: files, folders or patterns.
    since : str or list of str, optional
        A revision, or `NAME=REV` for each repository. The findings that it had too are `old`, and
        fail no check. An empty string turns off the config's `since`.
    suggest : bool
        Whether to give each orphan that needs a link up to three guesses.
    model : str or path, optional
        The model that makes the guesses, as in `link`.
    seed : int
        The seed of that model's random choices.
    out : path or list of paths, optional
        Each .txt, .json, .xml, .md or .sarif file to write the report to.
    format : {"text", "json", "junit", "markdown", "sarif"}, optional
        The format of `out`, where its ending does not say.
    **inputs
        The input options, such as `issues`, `commits`, `sources`, `targets` and `links`.
        `help(tracemend)` lists them all.

    Returns
    -------
    Audit

    Raises
    ------
    InputError
        If the input or a setting cannot be used.

    Examples
    --------
    >>> audit = tracemend.check(issues="jira.csv", commits=".", range="v1.1..v1.2")
    >>> audit.passed
    False
    """
    if format is not None:
        require_choice("format", format, CheckFormat)
        if len(list_paths(out)) > 1:
            raise InputError("with several --out files, each ending says its format; drop --format")
    if model is not None and not suggest:
        raise InputError("--model only makes guesses; add --suggest, or leave it out")
    settings = LinkSettings(seed=seed)

    def check_out(path: Path, inputs: Iterable[Path]) -> None:
        if format is None and path.suffix.lower() not in _FORMAT_BY_SUFFIX:
            endings = ", ".join(_FORMAT_BY_SUFFIX)
            raise InputError(f"{path}: end the name in {endings}, or give --format")
        check_writable(path, inputs)

    filters = {"version": version, "type": type, "resolution": resolution}
    loader = InputLoader(inputs)
    report = build_report(
        loader, filters, results, out, check_out, with_diffs=suggest, at_range_end=True, since=since
    )
    report.require_complete_history()
    result = Audit(report, _LIKELY_SCHEMA.to_frame())
    if suggest:
        result = _audit_with_suggestions(report, model, settings, loader)
    for path in list_paths(out):
        _write_report(result, path, format or _FORMAT_BY_SUFFIX[path.suffix.lower()])
    return result


def _write_report(audit: Audit, out: Path, format: CheckFormat) -> None:
    pieces: Iterable[bytes]
    if format == "json":  # it lists every finding, which may take 100 MB
        pieces = iter_json_object(list_json_fields(audit._report, audit.likely))
    else:
        pieces = [audit.render(format).encode(errors="replace")]
    with open_output(out) as file:
        file.writelines(pieces)
        file.write(b"\n")


def build_report(
    loader: InputLoader,
    filters: dict[str, OptionalStrings],
    results: OptionalPaths,
    out: OptionalPaths,
    check_out: OutputCheck,
    *,
    with_diffs: bool,
    at_range_end: bool,
    since: OptionalStrings = (),
) -> AuditReport:
    """Read the input and set up its checks. Given filters and results replace the config's.

    With `at_range_end`, documents are checked as a range leaves them, and not as they are today.
    A `since` of None stands for the config's.
    """
    policy = Policy.from_config(loader.config)
    chosen: dict[str, Any] = {
        name: as_sequence(values) for name, values in filters.items() if values
    }
    policy = replace(policy, filters=replace(policy.filters, **chosen))
    if results is not None:
        paths = [results] if isinstance(results, str | os.PathLike) else results
        policy = replace(policy, results=[os.fspath(path) for path in paths])
    files = find_result_files(policy.results)
    for path in list_paths(out):
        check_out(path, files)

    require_decisions_file(loader.given)
    decisions = DecisionStore(loader.decisions_file).read()
    diffed = None if with_diffs else partial(commits_needing_diffs, policy.rules, decisions)

    revisions = list(filter(None, policy.since if since is None else as_sequence(since)))
    digests, earlier_digests = UnreadDigests(), UnreadDigests()

    def load(versions: FileVersions) -> list[LoadedInputs]:
        return read(loader, out, digests.record_from(versions) if revisions else versions)

    def load_since(versions: FileVersions) -> list[LoadedInputs]:
        # A live tracker has just been downloaded.
        offline = InputLoader({**loader.given, "offline": True})
        return read(offline, None, earlier_digests.record_from(versions))

    def read(loader: InputLoader, out: OptionalPaths, versions: FileVersions) -> list[LoadedInputs]:
        return loader.load_all(
            out,
            both_sides=True,
            check=check_out,
            diffed=diffed,
            warns_of_unread=False,
            compares=True,
            versions=versions,
        )

    at_range_end &= loader.has_only_documents
    comparison = compare_revisions(loader, load if at_range_end else loader.load_version)
    impact = comparison.impact if comparison else None
    if comparison and at_range_end:
        appliers, decisions = comparison.appliers, comparison.decisions
        versions = [relation.after for relation in comparison.impact.relations]
    else:
        appliers = [DecisionApplier(loaded) for loaded in load(TODAY)]
        versions = [RelationVersion(each.loaded, each.known_links(decisions)) for each in appliers]
    keys = _find_keys_of_levels(versions, loader)
    coverages = [
        replace(coverage, compare_accepted=partial(compare_accepted, applier, decisions))
        for coverage, applier in zip(
            _build_coverages(versions, policy, keys), appliers, strict=True
        )
    ]
    # Where the range selects commits, the documents are still checked whole.
    if impact and loader.has_only_documents:
        earlier = _build_coverages([relation.before for relation in impact.relations], policy, keys)
        coverages = [
            narrow_coverage(now, then, changes, impact.find_touched(changes))
            for now, then, changes in zip(coverages, earlier, impact.relations, strict=True)
        ]
    ranges = parse_named_paths(loader.options.get("range"))
    report = AuditReport.from_coverages(
        coverages, policy, files, ranges, loader.config_file, impact
    )
    report.refuse_unused_settings(has_all_levels=not loader.options.get("between"))
    if not revisions:
        return report
    then = load_earlier(loader, revisions, appliers, load_since)
    earlier = _build_coverages(then.relations, policy, _find_keys_of_levels(then.relations, loader))
    earlier_report = AuditReport.from_coverages(earlier, policy, [], ranges, loader.config_file)
    pairs = list(zip(then.relations, versions, strict=True))
    return Baseline(
        now=CheckedRevision(report, digests),
        then=CheckedRevision(earlier_report, earlier_digests),
        changes=Impact.from_versions(", ".join(revisions), (), pairs),
        time=then.time,
    ).mark_old_findings()


def _build_coverages(
    versions: Sequence[RelationVersion], policy: Policy, other_level_keys: set[str]
) -> list[Coverage]:
    coverages = [
        Coverage(
            loaded=version.loaded,
            known=version.known,
            filters=policy.filters,
            rules=policy.rules,
            required_where=policy.condition_for(version.loaded.relation),
            other_level_keys=other_level_keys,
        )
        for version in versions
    ]
    if not any("document" in version.loaded.sources["kind"] for version in versions):
        return coverages  # only requirements state needs
    needs = find_needs(
        [(c.loaded, c.all_links.filter("covers"), c.known.declared) for c in coverages]
    )
    return [replace(coverage, needs=needs) for coverage in coverages] if needs.height else coverages


def _find_keys_of_levels(versions: Sequence[RelationVersion], loader: InputLoader) -> set[str]:
    """Return the keys of all levels, if a reference seems unknown. One may be to another level."""
    if not (loader.has_levels and any(each.known.declared.dangling.height for each in versions)):
        return set()
    sides = [side for each in versions for side in (each.loaded.sources, each.loaded.targets)]
    # Even a level that `--between` leaves out may have the key.
    options: InputOptions = {**loader.options, "range": ()}
    return _issue_keys(sides + Levels.from_config(loader.config).read_unselected(options))


def _issue_keys(sides: Sequence[Artifacts]) -> set[str]:
    """Return all ids in capitals, except bare numbers, which belong to their own tracker."""
    ids = (side.table.select(unqualified_ids().str.to_uppercase()).to_series() for side in sides)
    return {key for keys in ids for key in keys if not key.isdecimal()}


def _audit_with_suggestions(
    report: AuditReport, model: StrPath | None, settings: LinkSettings, loader: InputLoader
) -> Audit:
    from tracemend.audit.suggestions import Suggester

    suggester = Suggester.from_model(model, loader.resolve_representation(), settings)
    likely, has_target = zip(*map(suggester.suggest_for_orphans, report.relations), strict=True)
    report = replace(report, has_target=pl.concat(has_target))
    return Audit(report, pl.concat(likely).select(_LIKELY_SCHEMA.names()))
