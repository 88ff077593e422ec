"""Takes in a request's body up to its limit, and ends it if the client or the server leaves."""

import asyncio

from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pivotlink.service.responses import QUEUE_FULL, RETRY_SOON, error_response
from pivotlink.service.settings import LIMITS

_STOPPING = "the server is stopping; try again shortly"


class Intake:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._held_bytes = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        limit = LIMITS.upload_bytes if scope["path"].startswith("/api/table") else LIMITS.body_bytes
        declared = int(Headers(scope=scope).get("content-length", 0))
        chunks, size, more, started = [], 0, True, False

        async def send_and_note(message: Message) -> None:
            nonlocal started
            started = True
            await send(message)

        try:
            while not (refusal := self._refusal(scope, max(size, declared), limit)) and more:
                message = await receive()
                if message["type"] == "http.disconnect":
                    return None
                chunks.append(message.get("body", b""))
                size, more = size + len(chunks[-1]), message.get("more_body", False)
                self._held_bytes += len(chunks[-1])
            if refusal:
                return await refusal(scope, receive, send)
            chunks = [b"".join(chunks)]
            return await self._answer(scope, chunks[0], receive, send_and_note)
        except asyncio.CancelledError:  # the server is stopping, and has waited long enough
            if not started:
                await error_response(scope, 503, _STOPPING, RETRY_SOON)(scope, receive, send)
        finally:
            self._held_bytes -= size

    def _refusal(self, scope: Scope, size: int, limit: int) -> Response | None:
        if size > limit:
            return error_response(
                scope, 413, f"a request may have {limit >> 20} MB; send it in parts"
            )
        if size and self._held_bytes > LIMITS.queue_bytes:
            return error_response(scope, 429, QUEUE_FULL, RETRY_SOON)
        return None

    async def _answer(self, scope: Scope, body: bytes, receive: Receive, send: Send) -> None:
        messages: asyncio.Queue[Message] = asyncio.Queue()
        messages.put_nowait({"type": "http.request", "body": body})
        answered = False

        async def send_and_note(message: Message) -> None:
            nonlocal answered
            await send(message)
            answered = message["type"] == "http.response.body" and not message.get("more_body")

        async def cancel_when_gone() -> None:
            await receive()  # after the body, the only message left is the disconnection
            if not answered:
                wanted.reschedule(0)

        try:
            async with asyncio.timeout(None) as wanted:
                watching = asyncio.create_task(cancel_when_gone())
                try:
                    await self._app(scope, messages.get, send_and_note)
                finally:
                    watching.cancel()
        except TimeoutError:
            if not wanted.expired():
                raise
