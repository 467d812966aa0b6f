"""What the sources share that may be reached, or described, over HTTP."""

from contextlib import closing
from functools import partial
from pathlib import Path
from time import monotonic
from typing import Any, TypeVar
from urllib.parse import urljoin, urlsplit

from ...errors import ToolboothError
from ...policy.fields import is_url, origin_of
from ...policy.sources import UPLOAD, HttpConfig
from ..base import NOBODY, Source
from ..scrubbing import scrubbed
from .connections import Pool
from .messages import base_headers, target_of
from .upstream import Upstream

ConfigT = TypeVar("ConfigT", bound=HttpConfig, covariant=True)


class HttpSource(Source[ConfigT]):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.upstream = Upstream(self.config, self.settings, self.timeout)

    def secrets(self) -> frozenset[str]:
        return self.upstream.secrets()

    def close(self) -> None:
        self.upstream.close()

    def read(self, location: str) -> bytes:
        """A description, from a URL, an upload or a file."""
        if is_url(location):
            return self._download(location)
        size = self.settings.max_description_size
        data = self.read_upload(location) if location.startswith(UPLOAD) else _read_file(location, size + 1)
        if len(data) > size:
            limit = self.settings.limit("max_description_size")
            raise ToolboothError(f"The description is larger than {limit}.", "too_large")
        return data

    def _download(self, url: str) -> bytes:
        """It follows redirects, but only within the description's own origin."""
        deadline = monotonic() + self.timeout
        shown = url.partition("?")[0]
        try:
            origin = origin_of(url)
            headers, query = base_headers(url), ""
            if self.config.upstream and origin_of(self.config.upstream) == origin:
                headers |= self.upstream.headers(NOBODY, deadline)
                query = self.upstream.query(NOBODY)
            with closing(Pool(url, self.settings)) as pool:
                ask = partial(pool.exchange, deadline=deadline, is_read=True, limit="max_description_size")
                for _ in range(5):
                    parts = urlsplit(url)
                    reply = ask("GET", target_of(parts.path, parts.query, query), headers, None)
                    if reply.status == 200:
                        return reply.body
                    url = urljoin(url, reply.headers.get("location", ""))
                    if "location" not in reply.headers or origin_of(url) != origin:
                        break
        except ValueError:
            raise ToolboothError(f"{shown} is not a valid URL, or redirects to one that is not.") from None
        moved = f" It redirects to {url.partition('?')[0]}." if "location" in reply.headers else ""
        message = scrubbed(f"{shown} answered {reply.status}.{moved}", self.secrets())
        raise ToolboothError(message, "upstream_error", upstream_status=reply.status)


def _read_file(path: str, most: int) -> bytes:
    try:
        with Path(path).open("rb") as file:
            return file.read(most)
    except (OSError, ValueError) as error:
        raise ToolboothError(f"{path} cannot be read: {getattr(error, 'strerror', error)}.") from None
