"""Coverage through functions, parents and OpenFastTrace's needs."""

import tracemend
from tests.audit.projects import configure, found, states
from tests.synthetic import write_files

PUMP = """import os


class Valve:
    '''Implements REQ-1.'''

    def open(self):
        pass


def stop():
    # Implements REQ-2
    pass


def trace():
    # lobster-exclude: Only for debugging
    pass


def prime():
    # TODO: REQ-3
    pass
"""
ITEMS = """# Stop
`req~stop~1`

It shall stop.

Needs: dsn

# Valve
`dsn~valve~1`

A valve closes.

Covers:

* `req~stop~1`

Needs: impl, utest
"""


def code():
    configure(sources="reqs.csv", targets="src")
    files = {
        "reqs.csv": "id,text\nREQ-1,Open\nREQ-2,Stop\nREQ-3,Prime\n",
        "src/pump.py": PUMP,
        "src/all.py": "# Implements REQ-1\n\nimport os\n\n\ndef run():\n    pass\n",
        "src/limits.py": "MOST = 5\n",
    }
    write_files(".", files)


def test_a_file_is_linked_if_a_function_in_it_is():
    code()
    audit = tracemend.check()
    assert found(audit, "orphan") == [("REQ-3", None), (None, "limits.py")]
    assert states(audit, "source")["REQ-3"] == ("orphan", "only mentioned in pump.py, line 22")


def test_functions_are_linked_by_their_own_tags_their_class_or_their_file():
    code()
    assert states(tracemend.check(unit="function"), "target") == {
        "all.py::run": ("linked", None),
        "limits.py": ("orphan", None),
        "pump.py::Valve.open": ("linked", None),
        "pump.py::prime": ("orphan", "only mentions REQ-3, line 22"),
        "pump.py::stop": ("linked", None),
        "pump.py::trace": ("waived", "Only for debugging"),
    }


def test_a_waived_file_covers_its_functions():
    code()
    write_files(".", {"src/log.py": "def write():\n    pass\n"})
    tracemend.waive("log.py", reason="Plumbing", by="dev-a")
    listed = states(tracemend.check(unit="function"), "target")
    assert listed["log.py::write"] == ("waived", "Plumbing")


def test_a_parent_on_the_same_level_carries_an_item_and_a_cycle_alone_does_not():
    configure(
        '[levels]\nsys = "sys.csv"\nsw = "sw.csv"\n[[relations]]\nsource = "sys"\ntarget = "sw"'
    )
    parents = ["SYS-1 SW-3", "SW-1", "SW-2", "SW-5", "SW-4"]
    rows = "".join(f"SW-{n},Rule {n},{up}\n" for n, up in enumerate(parents, 1))
    write_files(".", {"sys.csv": "id,text\nSYS-1,Stop\n", "sw.csv": "id,text,parent\n" + rows})
    assert list(states(tracemend.check(), "target").values()) == [
        ("linked", None),
        ("linked", "through sw:SW-1"),
        ("linked", "through sw:SW-2"),
        ("orphan", "its parent sw:SW-5 is not linked either"),
        ("orphan", "its parent sw:SW-4 is not linked either"),
    ]


def test_each_need_must_be_met_and_is_reported_once():
    def failing(text):
        write_files(".", {"spec.md": ITEMS, "src/valve.c": text})
        findings = tracemend.check(sources="spec.md", targets="src").findings.filter("fails")
        return findings["finding", "source", "note"].rows()

    tag = "// [{}->dsn~valve~1]\n".format
    assert failing("int x;\n") == [("orphan", "dsn~valve~1", "needs impl, utest")]
    assert failing(tag("impl")) == [("unmet-need", "dsn~valve~1", "needs utest")]
    assert failing(tag("impl") + tag("utest")) == []


def test_the_matrix_says_through_which_parent_an_item_traces_upwards():
    levels = '[levels]\nsys = "sys.csv"\nsw = "sw.csv"\ncode = "src"\n'
    relation = '[[relations]]\nsource = "{}"\ntarget = "{}"\n'.format
    configure(levels + relation("sys", "sw") + relation("sw", "code"))
    files = {
        "sys.csv": "id,text\nSYS-1,Be safe\n",
        "sw.csv": "id,text,parent\nSW-1,Stop,SYS-1\nSW-2,Ring,SW-1\n",
        "src/pump.py": "# Implements SW-1, SW-2\n",
    }
    write_files(".", files)
    matrix = tracemend.export(out="audit.html").table
    assert matrix["missing links"].to_list() == [[], ["sys only through sw:SW-1"]]
