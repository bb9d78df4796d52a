"""Requests to the server, from sync and async code. Every failure becomes a `Refusal`."""

import ipaddress
import re
import ssl
import threading
import time
from concurrent import futures
from contextlib import closing
from dataclasses import dataclass
from urllib.parse import quote, urlsplit

import anyio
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


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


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
        self._tls = tls or httpx.create_ssl_context()
        # Without TLS, a proxy named in the environment would see the token.
        self._proxies = secure
        limits = httpx.Limits(max_connections=None)
        self._client = httpx.Client(verify=self._tls, trust_env=self._proxies, limits=limits)

    def send(self, request: Request) -> dict[str, Json]:
        # httpx times each read and not the whole, so the request runs in a thread that can be left behind.
        seconds = self._timeout + request.held
        answer: futures.Future[dict[str, Json]] = futures.Future()
        work = (self._build(request), time.monotonic() + seconds, answer)
        threading.Thread(target=self._fetch, args=work, daemon=True).start()
        try:
            return answer.result(seconds)
        except (httpx.HTTPError, futures.TimeoutError) as error:
            raise self._broken(error, seconds) from error

    async def asend(self, request: Request) -> dict[str, Json]:
        seconds = self._timeout + request.held
        body = bytearray()
        try:
            with anyio.fail_after(seconds):
                # An async client is tied to one event loop, and frameworks call one tool from several.
                async with httpx.AsyncClient(verify=self._tls, trust_env=self._proxies) as client:
                    response = await client.send(self._build(request), stream=True)
                    async for chunk in response.aiter_raw():
                        self._collect(body, chunk)
        except (httpx.HTTPError, TimeoutError) as error:
            raise self._broken(error, seconds) from error
        return self._read(response.status_code, body)

    def close(self) -> None:
        self._client.close()

    def _unreachable(self, cause: str) -> Refusal:
        return denied("server_unreachable", f"The guard at {self._url} gave no usable answer ({cause}).")

    def _broken(self, error: Exception, seconds: float) -> Refusal:
        late = not isinstance(error, httpx.HTTPError) or isinstance(error, httpx.TimeoutException)
        return self._unreachable(f"none within {seconds:g} seconds" if late else f"{type(error).__name__}: {error}")

    def _fetch(self, request: httpx.Request, deadline: float, answer: futures.Future[dict[str, Json]]) -> None:
        body = bytearray()
        try:
            with closing(self._client.send(request, stream=True)) as response:
                for chunk in response.iter_raw():
                    if time.monotonic() > deadline:
                        raise futures.TimeoutError
                    self._collect(body, chunk)
            answer.set_result(self._read(response.status_code, body))
        except Exception as error:
            answer.set_exception(error)

    def _collect(self, body: bytearray, chunk: bytes) -> None:
        """Takes bytes as they came. Nothing is decompressed, so a small answer cannot grow into a large one."""
        if len(body) + len(chunk) > _LARGEST_ANSWER:
            raise self._unreachable(f"more than {_LARGEST_ANSWER:,} bytes")
        body += chunk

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
