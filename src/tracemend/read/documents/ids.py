"""Which ids are distinctive: unlikely to be written by anyone who does not mean the requirement."""

import re
from collections import Counter
from collections.abc import Iterable

# Words, then numbers: REQ-12, SRS_4.2, SYS-NAV-003b, UC7.
ID = (
    r"(?P<family>[A-Za-z][A-Za-z0-9]*?(?:[-_.][A-Za-z][A-Za-z0-9]*?)*)"
    r"(?P<joint>[-_.]?)(?P<number>[0-9]+(?:[-_.][0-9]+)*[A-Za-z]?)"
)
_ID = re.compile(ID)
# Standards, technologies and the parts of any text are numbered in the same way.
_COMMON = re.compile(
    r"utf|ucs|cp|latin|windows|win|iso|iec|ieee|rfc|pep|cve|cwe|sha|md|crc|aes|rsa|pkcs|base|tlsv?"
    r"|sslv?|http|ipv|oauth|mp|x|v|u?int|float|python|java|gpt|covid|version|release|chapter"
    r"|section|part|page|step|phase|level|figure|table|example|file|doc|day|week|sprint",
    re.IGNORECASE,
)
LONGEST_ID = 80


def distinctive(ids: Iterable[str]) -> dict[str, str]:
    """Those ids that are distinctive, each with its family: the `REQ` of `REQ-12`."""
    shaped = (_ID.fullmatch(text) for text in set(ids) if len(text) <= LONGEST_ID)
    matches = [match for match in shaped if match and not _COMMON.fullmatch(match["family"])]
    members = Counter(match["family"] for match in matches)

    def is_in_a_series(match: re.Match[str]) -> bool:
        """UC7 is as short as EC2, and only the ids around it tell them apart."""
        family = match["family"]
        return len(family) > 1 and (members[family] > 1 or match["number"].startswith("0"))

    return {m[0]: m["family"] for m in matches if m["joint"] or is_in_a_series(m)}
