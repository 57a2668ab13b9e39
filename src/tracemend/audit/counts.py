"""The checks that count findings, as against those that measure a coverage.

To add one, declare it here, and yield its findings in `RelationChecks._find_counted`. The config,
the reports and the audit document take all else from the declaration.
"""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class CountedCheck:
    """A kind of finding, of which the config may allow a number."""

    name: str  # of the check and its findings, and the `on` of a rule that waives them
    wording: str  # as the reports show it
    default_limit: int | None = 0  # None only reports
    is_waivable: bool = True
    is_listed_when_empty: bool = False
    remedy: str = ""  # printed once, if the check fails

    @property
    def limit_key(self) -> str:
        return f"max-{self.name}"


SUSPECT = CountedCheck(
    name="suspect",
    wording="suspect links",
    is_waivable=False,
    is_listed_when_empty=True,
    remedy="Review each suspect link, and decide again: `tracemend accept` or `reject`.",
)
OUTDATED = CountedCheck(
    name="outdated",
    wording="links of changed requirements, neither changed nor approved again",
    is_listed_when_empty=True,
    remedy="Update what is linked to a changed requirement, or approve it again: `tracemend accept "
    "SOURCE TARGET`, or for all of its links `tracemend accept SOURCE --range A..B`.",
)
STALE_REFERENCE = CountedCheck(
    name="stale-reference",
    wording="references to requirements that were removed or renamed",
    remedy="Remove or correct each reference to a requirement that is gone.",
)
DANGLING = CountedCheck(
    name="dangling", wording="unknown references", default_limit=None, is_listed_when_empty=True
)
UNRELEASED = CountedCheck(
    name="unreleased",
    wording="issues fixed outside the range",
    default_limit=None,
    is_listed_when_empty=True,
)
UNVERIFIED = CountedCheck(
    name="unverified", wording="not verified by a passed test", is_listed_when_empty=True
)
SELF_APPROVED = CountedCheck(
    name="self-approved",
    wording="self-approved commits",
    default_limit=None,
    is_listed_when_empty=True,
)
UNREAD = CountedCheck(
    name="unread",
    wording="possible requirements that were not read",
    remedy="Mend what was not read, or leave out a file without requirements with --exclude.",
)
REPEATED_ID = CountedCheck(
    name="repeated-id",
    wording="repeated ids",
    remedy="Give each requirement an id of its own.",
)
DELETED_END = CountedCheck(
    name="deleted-end",
    wording="accepted links with a deleted end",
    remedy="Restore the deleted end, or give up its link: `tracemend withdraw SOURCE TARGET`.",
)
DISPUTED = CountedCheck(
    name="disputed",
    wording="opposed verdicts, one dated in the future",
    remedy="Settle opposed verdicts by deciding again: `tracemend accept`, `reject` or `waive`.",
)
UNMET_NEED = CountedCheck(
    name="unmet-need",
    wording="unmet needs",
    remedy="Cover each need with a tag or an item of that type, or take it out of `Needs:`.",
)
UNCHECKED_NEED = CountedCheck(
    name="unchecked-need", wording="needs of a type that no input has", default_limit=None
)
UNMATCHED_FAILURE = CountedCheck(
    name="unmatched-failure",
    wording="failed cases that fit no test",
    remedy="Make the failed cases pass, or give their tests among the targets.",
)

COUNTED_CHECKS = (
    SUSPECT,
    OUTDATED,
    STALE_REFERENCE,
    DANGLING,
    UNRELEASED,
    UNVERIFIED,
    SELF_APPROVED,
    UNREAD,
    REPEATED_ID,
    DELETED_END,
    DISPUTED,
    UNMET_NEED,
    UNCHECKED_NEED,
    UNMATCHED_FAILURE,
)
