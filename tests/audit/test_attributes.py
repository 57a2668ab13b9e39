"""Waivers, the scope and required relations that depend on attributes."""

import pytest

import tracemend
from tests.audit.projects import configure, found, junit, states
from tests.synthetic import write_files

REQUIREMENTS = """id,text,Status,Safety class,Verification method
REQ-1,Cap the dose,Approved,C,Test
REQ-2,Label the case,Approved,A,Inspection
REQ-3,Log each dose,Draft,B,"Test, Inspection"
REQ-4,Lock the keys,,,
"""
RELATION = (
    '[levels]\nreqs = "reqs.csv"\ntests = "tests"\n'
    '[[relations]]\nsource = "reqs"\ntarget = "tests"\nrequired = "source"\n'
)
WAIVER = '[[check.waive]]\nreason = "No need"\non = "sources"\n'


def check(config, **options):
    write_files(".", {"reqs.csv": REQUIREMENTS, "tests/test_a.py": "def test_a(): pass\n"})
    sides = {} if "[levels]" in config else {"sources": "reqs.csv", "targets": "tests"}
    configure(config, **sides)
    return tracemend.check(**options)


def orphans(audit):
    return [int(source[-1]) for source, _ in found(audit, "orphan") if source]


@pytest.mark.parametrize(
    ("where", "not_waived", "still_required"),
    [
        ('status = "draft"', [1, 2, 4], [3, 4]),
        ('status.not = "draft"', [3, 4], [1, 2, 4]),
        ('safety-class = ["B", "C"], STATUS = "Appr*"', [2, 3, 4], [1, 4]),
        ('"Verification method" = "inspection"', [1, 3, 4], [2, 3, 4]),
        ('verification_method.not = "inspection"', [2, 3, 4], [1, 3, 4]),
    ],
)
def test_a_missing_or_mixed_value_never_excuses(where, not_waived, still_required):
    condition = f"where = {{ {where} }}"
    assert orphans(check(WAIVER + condition)) == not_waived
    assert orphans(check(f"[check]\n{condition}")) == still_required
    assert orphans(check(RELATION + condition)) == still_required


def test_the_report_says_what_a_condition_left_out():
    condition = 'where = { "Verification method".not = ["Inspection", "Analysis"] }'
    exempt = ("exempt", "Verification method is Inspection")
    assert states(check(RELATION + condition), "source")["reqs:REQ-2"] == exempt
    scoped = check(f"[check]\n{condition}")
    assert str(scoped).startswith("tracemend check: Verification method not Inspection, Analysis")
    assert "REQ-2" not in states(scoped, "source")


@pytest.mark.parametrize(("outcome", "unverified"), [("<skipped/>", False), ("<failure/>", True)])
def test_a_rule_can_waive_the_need_for_a_test_but_no_failure(outcome, unverified):
    write_files(".", {"tests/test_b.py": "# Verifies REQ-2\ndef test_b(): pass\n"})
    results = junit(f'<testcase classname="tests.test_b" name="test_b">{outcome}</testcase>')
    rule = WAIVER.replace("sources", "unverified") + 'where.verification-method = "inspection"'
    assert (("REQ-2", None) in found(check(rule, results=results), "unverified")) is unverified


@pytest.mark.parametrize("section", ["[check]\n", WAIVER, RELATION])
@pytest.mark.parametrize(
    ("where", "cause"),
    [
        ('{ ASIL = "D" }', "nothing has the attribute 'ASIL'; use one of 'Status', 'Safety class'"),
        ('"draft"', "where must name attributes"),
        ("{ status = 1 }", "status cannot be"),
        ("{ status = [] }", "has no value"),
        ('{ status.is = "a" }', "unknown key 'is'"),
    ],
)
def test_a_mistake_in_a_condition_is_refused(section, where, cause):
    with pytest.raises(tracemend.InputError, match=cause):
        check(f"{section}where = {where}")


@pytest.mark.parametrize("section", ["[check]\n", RELATION])
def test_a_condition_that_leaves_nothing_to_check_is_refused(section):
    with pytest.raises(tracemend.InputError, match="nothing has status aproved; use one of 'App"):
        check(section + 'where.status = "aproved"')


def test_a_rule_that_would_spare_nothing_is_refused():
    with pytest.raises(tracemend.InputError, match="nothing has status aproved; use one of 'App"):
        check(WAIVER + 'where.status.not = "aproved"')
