"""The projects that tag their own code with requirement ids, and the sets made from each."""

from dataclasses import dataclass

from benchmarks.datasets.blinding import TagSyntax


@dataclass(frozen=True)
class TaggedSet:
    """Requirements of one project, and the files or requirements whose tags name them."""

    name: str
    family: str
    snapshot: str  # github.com/owner/name@commit
    syntax: TagSyntax
    sources: tuple[str, ...]  # globs
    targets: tuple[str, ...]
    to_requirements: bool = False  # the targets are requirements, and not files
    by_function: bool = False  # it makes a second set, with links to functions


_OFT_ID = r"\b\w+~[\w.-]+~\d+"
_OFT_CODE = TagSyntax(name="code", tag=r"\[\w+ ?-> ?\w+~[^]\n]*]", id=_OFT_ID)
_OFT_DESIGN = TagSyntax(
    name="design",
    tag=r"(?m)^Covers:\s*\n(?: *[-*+] .*\n)+",
    id=_OFT_ID,
    definition=rf"(?m)^`({_OFT_ID})`",
)
_STRICTDOC = TagSyntax(
    name="all",
    tag=r"(?m)^RELATIONS:\n(?:[ -] .*\n)+|@relation\([^)]*\)|@sdoc\[[^]\n]*]",
    id=r"SDOC-\w+-\d+|ZEP-\w+(?:-\d+)+",
    definition=r"(?m)^UID: (\S+)",
)
_LOBSTER = TagSyntax(name="code", tag=r"# *lobster-(?:trace|exclude):.*", id=r"LRM\.\w+")
# Such a comment quotes its requirement, so all of it goes.
_AZURE = TagSyntax(
    name="code",
    tag=r"/\*(?:\s*(?:Code|Test)s?_|[^*\n]*)SRS_(?s:.*?)\*/|(?://.*|Codes_)SRS_.*",
    id=r"SRS_\w+?_\d+_\d+",
)

_OPENFASTTRACE = "itsallcode/openfasttrace@ab4cd2937044dc9503172547239c52ce7dfca2e4"
_SDOC = "strictdoc-project/strictdoc@860b4912116137bd471fe693e8eb6c72b8fbb152"

TAGGED_SETS = [
    TaggedSet(
        name="openfasttrace-code",
        family="openfasttrace",
        snapshot=_OPENFASTTRACE,
        syntax=_OFT_CODE,
        sources=("doc/spec/design.md",),
        targets=("**/src/main/**/*.java",),
        by_function=True,
    ),
    TaggedSet(
        name="openfasttrace-tests",
        family="openfasttrace",
        snapshot=_OPENFASTTRACE,
        syntax=_OFT_CODE,
        sources=("doc/spec/design.md",),
        targets=("**/src/test/**/*.java",),
        by_function=True,
    ),
    TaggedSet(
        name="openfasttrace-design",
        family="openfasttrace",
        snapshot=_OPENFASTTRACE,
        syntax=_OFT_DESIGN,
        sources=("doc/spec/system_requirements.md",),
        targets=("doc/spec/design.md",),
        to_requirements=True,
    ),
    TaggedSet(
        name="zephyr",
        family="zephyr",
        snapshot="zephyrproject-rtos/reqmgmt@8cfd2768abd7cee0d48f2ae52985cc817eb06ece",
        syntax=_STRICTDOC,
        sources=("docs/system_requirements/*.sdoc",),
        targets=("docs/software_requirements/*.sdoc",),
        to_requirements=True,
    ),
    TaggedSet(
        name="trlc",
        family="bmw",
        snapshot="bmw-software-engineering/trlc@ccaf517b55293241eef1a3f016654ad679282be5",
        syntax=_LOBSTER,
        sources=("language-reference-manual/lrm.trlc",),
        targets=("trlc/*.py",),
        by_function=True,
    ),
    TaggedSet(
        name="azure-c",
        family="azure",
        snapshot="Azure/azure-c-shared-utility@aff8697e20be2937071574ff856656f4ed8d754c",
        syntax=_AZURE,
        sources=("devdoc/*.md",),
        targets=("src/*.c", "adapters/*.c"),
        by_function=True,
    ),
    TaggedSet(
        name="strictdoc-code",
        family="strictdoc",
        snapshot=_SDOC,
        syntax=_STRICTDOC,
        sources=("docs/strictdoc_2[12]_*.sdoc",),
        targets=("strictdoc/**/*.py",),
    ),
    TaggedSet(
        name="strictdoc-tests",
        family="strictdoc",
        snapshot=_SDOC,
        syntax=_STRICTDOC,
        sources=("docs/strictdoc_2[12]_*.sdoc",),
        targets=("tests/integration/**/test.itest",),
    ),
    TaggedSet(
        name="strictdoc-design",
        family="strictdoc",
        snapshot=_SDOC,
        syntax=_STRICTDOC,
        sources=("docs/strictdoc_20_*.sdoc",),
        targets=("docs/strictdoc_21_*.sdoc",),
        to_requirements=True,
    ),
]
