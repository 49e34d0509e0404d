"""Lets a classroom of browsers connect. Each keeps several connections open between requests."""

import select
import sys
from typing import Any

from cbir.server.body_limits import LimitedChannel

MAX_CONNECTIONS = 1000 if hasattr(select, "poll") else 500
"""Windows has only `select`, which takes 512 sockets."""
FILES_A_CONNECTION = 2
"""Its socket, and a large request or response spooled to disk."""
OTHER_FILES = 100
SPARE_CONNECTIONS = 10


def allow_connections() -> int:
    """Raise this process's limit on open files. Returns how many connections that allows."""
    if sys.platform == "win32":
        return MAX_CONNECTIONS
    import resource

    wanted = 2 * FILES_A_CONNECTION * MAX_CONNECTIONS
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY or soft >= wanted:
        return MAX_CONNECTIONS
    soft = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
    resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))
    return min(MAX_CONNECTIONS, (soft - OTHER_FILES) // FILES_A_CONNECTION)


class EvictingChannel(LimitedChannel):
    """Near the limit, a new connection closes the longest idle. Browsers open another unasked."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        channels = self.server.active_channels.values()
        if len(channels) > self.adj.connection_limit - SPARE_CONNECTIONS:
            idle = [each for each in channels if each is not self and each.is_idle]
            if idle:
                min(idle, key=lambda each: each.last_activity).will_close = True

    @property
    def is_idle(self) -> bool:
        return not (self.request or self.requests or self.total_outbufs_len or self.will_close)
