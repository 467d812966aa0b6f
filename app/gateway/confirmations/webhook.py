"""Telling a chat channel or another system that a write is held or decided. It blocks nothing."""

import hmac
import html
import logging
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from ... import jsontext
from ...errors import ToolboothError
from ...settings import Settings
from ...sources.http.connections import post_once
from ...store.models.confirmations import ConfirmationRow

logger = logging.getLogger(__name__)
_TIMEOUT = 5
_MOST_QUEUED = 1000


def page_of(public_url: str, confirmation_id: str) -> str:
    return f"{public_url}/approvals/{confirmation_id}"


class Webhook:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._sender = ThreadPoolExecutor(1, "webhook")
        self._room = threading.BoundedSemaphore(_MOST_QUEUED)

    def announce(self, row: ConfirmationRow) -> None:
        """Names and a link only: the preview stays behind sign-in."""
        if not self._settings.webhook_url or not self._room.acquire(blocking=False):
            return
        url = page_of(self._settings.public_url, row.id)
        event = "held" if row.state == "pending" else row.state
        news = "is waiting for approval" if event == "held" else f"was {event}"
        text = html.escape(f"A call of {row.tool} by {row.agent} {news}: ", quote=False) + f"<{url}>"
        facts = {"event": event, "id": row.id, "agent": row.agent, "tool": row.tool, "url": url}
        self._sender.submit(self._send, jsontext.dumps({"text": text, "toolbooth": facts}))

    def _send(self, body: bytes) -> None:
        settings, sent_at = self._settings, int(time.time())
        signature = hmac.new(
            settings.webhook_secret.encode(), b"%d.%b" % (sent_at, body), "sha256"
        ).hexdigest()
        headers = {"content-type": "application/json", "x-toolbooth-signature": f"t={sent_at},v1={signature}"}
        try:
            reply = post_once(settings.webhook_url, headers, body, settings, time.monotonic() + _TIMEOUT)
            if reply.status >= 300:
                logger.warning("The webhook failed: it answered %s", reply.status)
        except ToolboothError as error:  # Its message could quote the URL, which is a secret.
            logger.warning("The webhook failed: %s", error.code)
        finally:
            self._room.release()

    def close(self) -> None:
        self._sender.shutdown(cancel_futures=True)
