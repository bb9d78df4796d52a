"""Requests to the server, from sync and async code. Every failure becomes a `Refusal`."""

import ipaddress
import re
import ssl
import threading
import time
from collections.abc import Callable
from concurrent import futures
from contextlib import closing, suppress
from dataclasses import dataclass
from urllib.parse import quote, urlsplit

import anyio
import anyio.to_thread
import httpx

from .exact import dumps, loads
from .types import Json, Refusal, denied

_LARGEST_ANSWER = 16 * 2**20
"""Twice the largest request, since an answer may repeat a call's arguments or result."""


@dataclass(frozen=True)
class Request:
    path: str
    body: dict[str, Json] | None = None
    held: float = 0
    """How many seconds the server was asked to hold it."""
    undo: Callable[[dict[str, Json]], "Request | None"] = lambda _: None
    """What takes back its answer, if that comes after the caller was cancelled."""


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


async def _awaited(answer: Callable[[], dict[str, Json]]) -> dict[str, Json]:
    # With a limiter of its own, a long wait takes no thread from the tools.
    return await anyio.to_thread.run_sync(answer, abandon_on_cancel=True, limiter=anyio.CapacityLimiter(1))


class Connection:
    def __init__(self, mandate: str, url: str, token: str, timeout: float, tls: ssl.SSLContext | None) -> None:
        address = urlsplit(url)
        secure = address.scheme == "https"
        if not address.hostname or address.username or not (secure or address.scheme == "http"):
            raise ValueError("Give the address that `mandate serve` printed, as url= or in MANDATE_URL.")
        if not secure and not _is_loopback(address.hostname):
            raise ValueError(f"Use https for {address.hostname}: over http, anyone on the way could forge a verdict.")
        if not re.fullmatch(r"[!-~]+", token):
            raise ValueError("Give the token that `mandate credential issue` printed, as token= or in MANDATE_TOKEN.")
        self._url = url.rstrip("/")
        self._base = f"{self._url}/v1/mandates/{quote(mandate, safe='')}"
        self._headers = {
            "authorization": f"Bearer {token}",
            "content-type": "application/json",
            "accept-encoding": "identity",
        }
        self._timeout = timeout
        # Without TLS, a proxy named in the environment would see the token.
        limits = httpx.Limits(max_connections=None)
        self._client = httpx.Client(verify=tls or httpx.create_ssl_context(), trust_env=secure, limits=limits)

    def send(self, request: Request) -> dict[str, Json]:
        return self._start(request)()

    async def asend(self, request: Request) -> dict[str, Json]:
        answer = self._start(request)
        try:
            return await _awaited(answer)
        except anyio.get_cancelled_exc_class():
            # A release or an outcome is seen through, or a call that never ran would stay on record as open.
            if not request.held:
                with anyio.CancelScope(shield=True), suppress(Refusal):
                    if undo := request.undo(await _awaited(answer)):
                        await self.asend(undo)
            raise

    def close(self) -> None:
        self._client.close()

    def _start(self, request: Request) -> Callable[[], dict[str, Json]]:
        """httpx times each read and not the whole, so the request runs in a thread that can be left behind."""
        seconds = self._timeout + request.held
        deadline = time.monotonic() + seconds
        answer: futures.Future[dict[str, Json]] = futures.Future()
        threading.Thread(target=self._fetch, args=(self._build(request), deadline, answer), daemon=True).start()

        def wait() -> dict[str, Json]:
            try:
                return answer.result(deadline - time.monotonic())
            except (futures.TimeoutError, httpx.TimeoutException) as error:
                raise self._unreachable(f"none within {seconds:g} seconds") from error
            except httpx.HTTPError as error:
                raise self._unreachable(f"{type(error).__name__}: {error}") from error

        return wait

    def _fetch(self, request: httpx.Request, deadline: float, answer: futures.Future[dict[str, Json]]) -> None:
        body = bytearray()
        try:
            with closing(self._client.send(request, stream=True)) as response:
                # Nothing is decompressed, so a small answer cannot grow into a large one.
                for chunk in response.iter_raw():
                    body += chunk
                    if len(body) > _LARGEST_ANSWER:
                        raise self._unreachable(f"more than {_LARGEST_ANSWER:,} bytes")
                    if time.monotonic() > deadline:
                        raise futures.TimeoutError
            answer.set_result(self._read(response.status_code, body))
        except Exception as error:
            answer.set_exception(error)

    def _unreachable(self, cause: str) -> Refusal:
        return denied("server_unreachable", f"The guard at {self._url} gave no usable answer ({cause}).")

    def _build(self, request: Request) -> httpx.Request:
        return self._client.build_request(
            "GET" if request.body is None else "POST",
            self._base + request.path,
            headers=self._headers,
            content=None if request.body is None else dumps(request.body),
            timeout=self._timeout + request.held,
        )

    def _read(self, status: int, body: bytearray) -> dict[str, Json]:
        try:
            answer = loads(body.decode())
        except (ValueError, ArithmeticError, RecursionError):
            answer = None
        match answer:
            case {"error": {"code": str(code), "message": str(message)}}:
                raise denied(code, message)
            case dict() if status == httpx.codes.OK:
                return answer
        raise self._unreachable(f"HTTP {status}")
