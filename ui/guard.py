"""Who may talk to the studio, and what its page may load."""

import base64
import secrets
from collections.abc import Awaitable, Callable, MutableMapping
from contextlib import suppress
from typing import Any

from fastapi import Request, Response

from .launch import LOOPBACK

Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]

NOTHING_OUTSIDE = (
    b"default-src 'self' data: blob: 'unsafe-inline' 'unsafe-eval'; frame-ancestors 'none'"
)
# Gradio's other routes serve, fetch or store files, none of which the studio needs of it.
GRADIO_ROUTES = ("component_server", "heartbeat", "info", "startup-events", "app_id")


class Guard:
    def __init__(self, app: Callable[..., Awaitable[None]], password: str | None) -> None:
        self._app, self._password = app, password

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] == "websocket":
            return await send({"type": "websocket.close"})
        if scope["type"] == "http" and (refusal := self._refusal(Request(scope))):
            return await refusal(scope, receive, send)

        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [
                    *message["headers"],
                    (b"content-security-policy", NOTHING_OUTSIDE),
                ]
            await send(message)

        await self._app(scope, receive, send_with_policy)

    def _refusal(self, request: Request) -> Response | None:
        headers = request.headers
        if self._password:
            if not self._knows_password(headers.get("authorization", "")):
                return Response(
                    "A password is needed.", 401, {"WWW-Authenticate": 'Basic realm="Relight"'}
                )
        elif request.url.hostname not in LOOPBACK:
            # Another site can point its own name at 127.0.0.1, but not change the Host header.
            return Response("The studio answers only to localhost.", 403)
        origin = headers.get("origin")
        elsewhere = origin is not None and origin.partition("://")[2] != headers.get("host")
        embedded = headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if elsewhere or (embedded and request.scope["path"] != "/"):
            return Response("Other sites may not use the studio.", 403)
        _, is_gradios, route = request.scope["path"].partition("/gradio_api/")
        if is_gradios and not route.startswith(GRADIO_ROUTES):
            return Response("Not found.", 404)
        return None

    def _knows_password(self, authorization: str) -> bool:
        with suppress(ValueError):
            given = base64.b64decode(authorization.removeprefix("Basic ")).partition(b":")[2]
            return secrets.compare_digest(given, str(self._password).encode())
        return False
