"""The connection to Redis, with its failures in our terms."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib.resources import files
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from monitor.errors import InputError, MonitorError, UnavailableError

# Replies that mean "not now": still loading, full, a replica, a failed disk, a slow script.
_PASSING = re.compile(r"maxmemory|OOM|read.?only|MISCONF|BUSY|LOADING|MASTERDOWN|NOREPLICAS", re.I)


def key(*parts: object) -> str:
    return ":".join(map(str, ("monitor", *parts)))


class Connection:
    """Safe to share between threads. Nothing is retried, since a lost reply may have run."""

    def __init__(self, url: str) -> None:
        try:
            self._client: Any = redis.Redis.from_url(
                url,
                protocol=2,
                retry=Retry(NoBackoff(), 0),
                socket_connect_timeout=5,
                socket_timeout=30,
                max_connections=1000,
            )
        except ValueError:
            raise InputError("redis.url is not a valid address") from None
        where = self._client.connection_pool.connection_kwargs
        self.address = where.get("path") or f"{where.get('host')}:{where.get('port', 6379)}"
        self._scripts: dict[tuple[str, bool], Any] = {}

    def call(self, *command: object) -> Any:
        with self._reaching():
            return self._client.execute_command(*command)

    def pipeline(self, commands: Iterable[Sequence[object]], *, atomic: bool = False) -> list[Any]:
        """Several commands in one round trip."""
        with self._reaching(), self._client.pipeline(transaction=atomic) as pipeline:
            for command in commands:
                pipeline.execute_command(*command)
            return list(pipeline.execute())

    def script(
        self,
        name: str,
        keys: Sequence[str],
        arguments: Sequence[object] = (),
        *,
        even_if_full: bool = False,
    ) -> Any:
        """Run lua/NAME.lua. By default, a full Redis refuses it before it starts."""
        if (name, even_if_full) not in self._scripts:
            source = f"#!lua{' flags=allow-oom' if even_if_full else ''}\n{_source(name)}"
            self._scripts[name, even_if_full] = self._client.register_script(source)
        with self._reaching():
            return self._scripts[name, even_if_full](keys, arguments)

    def close(self) -> None:
        self._client.close()

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        server = f"Redis at {self.address}"
        try:
            yield
        except redis.AuthenticationError as error:
            raise MonitorError(f"{server} refused us; check the password in redis.url") from error
        except (redis.ConnectionError, redis.TimeoutError, redis.InvalidResponse) as error:
            reason = str(error).rstrip(".").rpartition(". ")[2]
            raise UnavailableError(f"cannot reach {server}: {reason}") from error
        except redis.ResponseError as error:
            # A pipeline's error starts by quoting the command, which may hold a post.
            reason = str(error).rpartition("caused error: ")[2]
            kind = UnavailableError if _PASSING.search(reason) else MonitorError
            raise kind(f"{server} refused a command: {reason}") from error


@cache
def _source(name: str) -> str:
    return files(__package__).joinpath("lua", f"{name}.lua").read_text()
