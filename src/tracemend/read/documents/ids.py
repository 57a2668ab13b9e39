"""Which ids are distinctive: unlikely to be written by anyone who does not mean the requirement."""

import re
from collections import Counter
from collections.abc import Iterable

# Words, then numbers: REQ-12, SRS_4.2, SYS-NAV-003b, UC7.
_ID = re.compile(
    r"(?P<family>[A-Za-z][A-Za-z0-9]*?(?:[-_.][A-Za-z][A-Za-z0-9]*?)*)"
    r"(?P<joint>[-_.]?)(?P<number>[0-9]+(?:[-_.][0-9]+)*[A-Za-z]?)"
)
# Standards, technologies and the parts of any text are numbered in the same way.
_COMMON = re.compile(
    r"(?i:utf|ucs|latin|windows|iso|iec|ieee|rfc|pep|cve|cwe|sha|crc|aes|rsa|pkcs|tlsv?|sslv?|http"
    r"|ipv|oauth|x|v|u?int|float|python|java|gpt|covid)"
    r"|(?![A-Z]{2})(?i:version|release|chapter|section|part|page|step|phase|level|figure|table"
    r"|example|file|doc|day|week|sprint)"  # in capitals, these are somebody's prefix
)
_LONGEST = 80


def distinctive(ids: Iterable[str]) -> dict[str, str]:
    """Those ids that are distinctive, each with its family: the `REQ` of `REQ-12`."""
    shaped = (_ID.fullmatch(text) for text in set(ids) if len(text) <= _LONGEST)
    matches = [match for match in shaped if match and not _COMMON.fullmatch(match["family"])]
    members = Counter(match["family"] for match in matches)

    def is_in_a_series(match: re.Match[str]) -> bool:
        """UC7 is as short as EC2, and only the ids around it tell them apart."""
        family = match["family"]
        return len(family) > 1 and (members[family] > 1 or match["number"].startswith("0"))

    return {m[0]: m["family"] for m in matches if m["joint"] or is_in_a_series(m)}


def file_id(path: str) -> str:
    """A file's name without its extension. The `.1` of `SRS5.12.1` is not one."""
    return re.sub(r"\.[A-Za-z]\w*$", "", path.rpartition("/")[2])
