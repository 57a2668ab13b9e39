"""Ask for fewer rows of a list whose pages a server fails to put together in time."""

import httpx

_SMALLER_SIZES = (50, 10)  # each divides the one before, so that page numbers can be converted
_SIZE_PARAMETERS = ("per_page", "maxResults")
_SMALL_REQUESTS = 50  # then the full size is tried again, as small pages use up the rate limit


class PageSizes:
    """The lists that are being read in smaller pages, by their paths."""

    def __init__(self) -> None:
        self._limits: dict[str, tuple[int, int]] = {}  # the size, and the requests left at it

    def shrink(self, url: httpx.URL) -> None:
        """Note that this list fails at its present size."""
        present = _page_size(self.limit(url))
        if smaller := next((size for size in _SMALLER_SIZES if size < present), None):
            self._limits[url.path] = smaller, _SMALL_REQUESTS

    def limit(self, url: httpx.URL) -> httpx.URL:
        """Return the URL to request, which starts at the same row."""
        size, left = self._limits.get(url.path, (0, 0))
        asked = _page_size(url)
        if not left or asked <= size or asked % size:
            return url
        self._limits[url.path] = size, left - 1
        changed = {name: size for name in _SIZE_PARAMETERS if name in url.params}
        if (page := url.params.get("page", "")).isdecimal():
            changed["page"] = (int(page) - 1) * (asked // size) + 1
        return url.copy_merge_params(changed)


def _page_size(url: httpx.URL) -> int:
    """Return how many rows a URL asks for, or 0 if it is no page of a list."""
    sizes = (url.params.get(name, "") for name in _SIZE_PARAMETERS)
    return next((int(size) for size in sizes if size.isdecimal()), 0)
