"""The projects that tag their own code with requirement ids, and the sets made from each."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from benchmarks.datasets.blinding import TagSyntax


@dataclass(frozen=True)
class TaggedSet:
    """Requirements of one project, and the files or requirements whose tags name them."""

    name: str
    family: str
    snapshot: str  # github.com/owner/name@commit
    syntax: TagSyntax
    sources: tuple[str, ...]  # globs; none if the requirements stand only as quotes in the tags
    targets: tuple[str, ...]
    to_requirements: bool = False  # the targets are requirements, and not files
    by_function: bool = False  # it makes a second set, with links to functions
    max_sources: int | None = None  # more are thinned out, by whole files


_OFT_ID = r"\b\w+~[\w.-]+~\d+"
_OFT_CODE = TagSyntax(name="code", tag=r"\[\w+ ?-> ?\w+~[^]\n]*]", id=_OFT_ID)
_OFT_DESIGN = TagSyntax(
    name="design",
    tag=r"(?m)^Covers:\s*\n(?: *[-*+] .*\n)+",
    id=_OFT_ID,
)
_STRICTDOC = TagSyntax(
    name="all",
    tag=r"(?m)^RELATIONS:\n(?:[ -] .*\n)+|@relation\([^)]*\)|@sdoc\[[^]\n]*]",
    id=r"SDOC-\w+-\d+|ZEP-\w+(?:-\d+)+",
)
_LOBSTER = TagSyntax(
    name="code",
    tag=r"# *lobster-(?:trace|exclude):.*",
    id=r"\b(?:LRM|UseCases|req|[a-z_]+_req)\.\w+",
)
_DOORSTOP = TagSyntax(
    name="design", tag=r"(?m)^links:\n(?:- .*\n)+", id=r"REQ\d+", files=r"reqs/.*\.yml"
)
# A Duvet tag names a section on lines with `=`, and quotes from it on lines with `#`.
_DUVET = TagSyntax(
    name="code",
    tag=r"(?m)^ *(?://|\*) ?= ?(?:https:|compliance/).*\n(?: *(?://|\*) ?[=#].*\n)*",
    id=r"(?:https://\S+/rfc\d+|compliance/\S+)#\S+",
    files=r"src/.*\.java|(?:crypto|stuffer|tls|utils)/.*\.c",
)
# Such a comment quotes its requirement, so all of it goes.
_AZURE = TagSyntax(
    name="code",
    tag=r"/\*(?:\s*(?:Code|Test)s?_|[^*\n]*)SRS_(?s:.*?)\*/|(?://.*|Codes_)SRS_.*",
    id=r"SRS_\w+?_\d+_\d+",
)

_OPENFASTTRACE = "itsallcode/openfasttrace@ab4cd2937044dc9503172547239c52ce7dfca2e4"
_SDOC = "strictdoc-project/strictdoc@860b4912116137bd471fe693e8eb6c72b8fbb152"
_AWS_ENCRYPTION = "aws/aws-encryption-sdk-java@f7aed1289d4370a3ceb19c02c05d35e8aeaefe98"
_UMQTT = "azure-umqtt-c@ee499387a083e2296ce047f92d57170e9c228210"
_C_UTIL = "c-util@e50dccd47900f92d55393946022640d2fd979069"

_SINGLE_SETS = [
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
    TaggedSet(
        name="doorstop",
        family="doorstop",
        snapshot="doorstop-dev/doorstop@5875784b9c99bfe653fe2448540997130aaed69c",
        syntax=_DOORSTOP,
        sources=("reqs/REQ*.yml",),
        targets=("reqs/tutorial/TUT*.yml",),
        to_requirements=True,
    ),
    TaggedSet(
        name="lobster-tests",
        family="bmw",
        snapshot="bmw-software-engineering/lobster@2869311ddb4831f3c4cb2ceee09c9143775c1b9c",
        syntax=_LOBSTER,
        sources=("lobster/**/*.trlc",),
        targets=("tests_system/*/test_*.py",),
        by_function=True,
    ),
    TaggedSet(
        name="s2n-code",
        family="aws",
        snapshot="aws/s2n-tls@8cbf81ad74968a1d03efbd9352a89abd292232d4",
        syntax=_DUVET,
        sources=(),
        targets=("crypto/*.c", "tls/**/*.c"),
        by_function=True,
    ),
    TaggedSet(
        name="aws-encryption-code",
        family="aws",
        snapshot=_AWS_ENCRYPTION,
        syntax=_DUVET,
        sources=(),
        targets=("src/main/**/*.java",),
        by_function=True,
    ),
    TaggedSet(
        name="aws-encryption-tests",
        family="aws",
        snapshot=_AWS_ENCRYPTION,
        syntax=_DUVET,
        sources=(),
        targets=("src/test/**/*.java",),
        by_function=True,
    ),
]


def _azure_set(name: str, snapshot: str, *targets: str) -> TaggedSet:
    return TaggedSet(
        name=f"azure-{name}",
        family="azure",
        snapshot=f"Azure/{snapshot}",
        syntax=replace(_AZURE, files=r".*\.md|(?:.*/)?(?:inc|src)/.*\.[ch]"),
        sources=("**/devdoc/**/*.md",),
        targets=targets,
        by_function=True,
        max_sources=300,
    )


def _azure_tests(name: str, snapshot: str) -> TaggedSet:
    """Return a set of links to unit tests. Their histories are large, so few sets have them."""
    code = _azure_set(f"{name}-tests", snapshot, "tests/*_ut/*_ut.c")
    return replace(code, syntax=replace(_AZURE, name="tests"))


def _exasol_sets(
    repository: str,
    commit: str,
    *,
    requirements: str = "doc/system_requirements.md",
    design: str = "doc/design.md",
    code: str | None = "**/src/main/**/*.java",
    tests: str | None = "**/src/test/**/*.java",
) -> Iterator[TaggedSet]:
    """Yield the sets from requirements to design, and from design to code and to tests."""
    design_set = TaggedSet(
        name=f"exasol-{repository.removeprefix('exasol-')}-design",
        family="exasol",
        snapshot=f"exasol/{repository}@{commit}",
        syntax=_OFT_DESIGN,
        sources=(requirements,),
        targets=(design,),
        to_requirements=True,
    )
    yield design_set
    for level, targets in (("code", code), ("tests", tests)):
        if targets:
            yield replace(
                design_set,
                name=design_set.name.removesuffix("design") + level,
                syntax=_OFT_CODE,
                sources=(design,),
                targets=(targets,),
                to_requirements=False,
                by_function=True,
            )


TAGGED_SETS = [
    *_SINGLE_SETS,
    _azure_set("uamqp", "azure-uamqp-c@c1e3607d45df81c97991fef0c1b6cdb25357f4d8", "src/*.c"),
    _azure_set("umqtt", _UMQTT, "src/*.c"),
    _azure_tests("umqtt", _UMQTT),
    _azure_set("util", _C_UTIL, "src/*.c"),
    _azure_tests("util", _C_UTIL),
    _azure_set("pal", "c-pal@92dd4df236f8e04111431c02fb5216faf707bcd2", "**/src/*.c"),
    *_exasol_sets("bucketfs-client", "17effb0cf75a178bba34e60c34e339ed45bbed16"),
    *_exasol_sets("bucketfs-java", "09f398d3a99263ee75bd38932f86e41431314125"),
    *_exasol_sets(
        "error-code-crawler-maven-plugin",
        "9ee5fd0dce968ec3e1fb1dfb44eb245f63e7dadc",
        requirements="doc/requirements.md",
    ),
    *_exasol_sets(
        "exasol-driver-ts",
        "fd260a39e042d0bc89e5122c23c6cc60650884cb",
        requirements="doc/spec/system_requirements.md",
        design="doc/spec/design/*.md",
        code="src/**/*.ts",
        tests=None,
    ),
    *_exasol_sets(
        "exasol-rest-api",
        "76784a3ad0170ce3c5e3d7a910add75711b2e248",
        requirements="doc/system-requirements.md",
        code=None,
        tests="**/*_test.go",
    ),
    *_exasol_sets("exasol-testcontainers", "aefbc09f1bda38d710d0448673ac7000269fd53f"),
    *_exasol_sets(
        "extension-manager",
        "17fb979e067916b72bb0560d31baada22088a1ba",
        code="pkg/**/*.go",
        tests=None,
    ),
    *_exasol_sets(
        "project-keeper",
        "80093fd9ad7735cac0c43d1fc92b8b60262cfbd7",
        requirements="doc/requirements/system_requirements.md",
        design="doc/requirements/design.md",
    ),
    *_exasol_sets("release-droid", "4e63debefaa6a51091430a085331d60bcb8c24e9"),
    *_exasol_sets("row-level-security", "59b30cdba7db5c4176fed030b5655a1eb4739957", code=None),
    *_exasol_sets("sql-statement-builder", "f41d3ced77a536f4355496dc604c452b379bf248"),
    *_exasol_sets("test-db-builder-java", "390faa35e5cf93df7589eb7c66da6a30c4ba18db"),
]
