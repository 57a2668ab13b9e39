"""The review page: how fast it answers, and how much work it saves."""
