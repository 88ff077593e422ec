"""Takes in a request's body up to its limit, and drops the request if its client leaves."""

import asyncio

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pivotlink.service.responses import error_response
from pivotlink.service.settings import LIMITS


class Intake:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        limit = LIMITS.upload_bytes if scope["path"].startswith("/api/table") else LIMITS.body_bytes
        declared = int(Headers(scope=scope).get("content-length", 0))
        chunks, size, more = [], 0, True
        while more and max(size, declared) <= limit:
            message = await receive()
            if message["type"] == "http.disconnect":
                return None
            chunks.append(message.get("body", b""))
            size, more = size + len(chunks[-1]), message.get("more_body", False)
        if max(size, declared) > limit:
            refusal = f"the request is over the limit of {limit >> 20} MB; send it in parts"
            return await error_response(scope, 413, refusal)(scope, receive, send)
        body = b"".join(chunks)
        chunks.clear()
        return await self._answer(scope, body, receive, send)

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
