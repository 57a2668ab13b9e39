"""The result of `check`, for programs."""

import re
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import polars as pl

from tracemend.audit.report import Report
from tracemend.write.audit.wording import finding_lines, found_by, limit_of, name_of
from tracemend.write.json_text import json_object

FORMAT = 1

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def report_json(report: Report, likely: pl.DataFrame) -> str:
    tables = {
        "checks": report.checks,
        "findings": report.findings,
        "waivers": report.artifacts.filter(state="waived").drop("state").rename({"note": "reason"}),
        "likely": likely,
    }
    about = {"tracemend": FORMAT, "scope": report.scope, "passed": report.passed}
    return json_object(about | tables)


def report_junit(report: Report, likely: pl.DataFrame) -> str:
    """A suite for each relation and a case for each check, and for each finding that fails one."""
    root = Element("testsuites", name=f"tracemend check: {report.scope}")
    for gate in report.gates:
        suite = SubElement(root, "testsuite", name=gate.trace.title)
        for check in gate.checks:
            findings = finding_lines(check, likely.filter(between=gate.trace.title))
            group = f"{gate.trace.title}: {name_of(check, gate)}"
            case = SubElement(suite, "testcase", classname=group, name=check.name)
            if check.passed is False:
                message = f"{found_by(check)}; required: {limit_of(check)}"
                SubElement(case, "failure", message=message)
                for lines in findings:
                    own = SubElement(suite, "testcase", classname=group, name=lines[0])
                    SubElement(own, "failure", message=check.finding).text = "\n".join(lines)
            else:
                if check.passed is None:
                    SubElement(case, "skipped", message="no limit is set")
                lines = [found_by(check), *(line for own in findings for line in own)]
                SubElement(case, "system-out").text = "\n".join(lines)
    for element in (root, *root):
        for attribute, tag in (("tests", "testcase"), ("failures", "failure"), ("skipped",) * 2):
            element.set(attribute, str(len(element.findall(f".//{tag}"))))
    indent(root)
    xml = _NOT_IN_XML.sub("\ufffd", tostring(root, "unicode"))
    return f'<?xml version="1.0" encoding="UTF-8"?>\n<!-- tracemend check -->\n{xml}'
