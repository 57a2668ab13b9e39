"""How an issue ended, in the words of Jira, GitHub, GitLab, Bugzilla or Azure DevOps."""

import polars as pl

_LETTERS = pl.col("resolution").fill_null("").str.to_lowercase().str.replace_all("[^a-z]", "")

IS_FIXED = _LETTERS.str.contains(
    r"^(fixed|done|completed?|implemented|resolved|delivered|merged|closed|verified)$"
)
IS_DECLINED = _LETTERS.str.contains(
    r"wont|willnot|invalid|reproduce|worksforme|^not(a|our|planned)|incomplete|asdesigned|bydesign"
    r"|declined|rejected|abandoned|obsolete|cancel|moreinfo|outofdate|later|deferred|workaround"
)
IS_DUPLICATE = _LETTERS.str.contains("duplicate")
