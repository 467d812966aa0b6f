"""What a server tells its operator: one JSON object a line, on standard error.

These lines are shipped far and kept long, so they hold no arguments, answers or secrets.
"""

import logging
import traceback
from datetime import UTC, datetime
from typing import Any

from . import jsontext

_EXTRAS = ("call_id", "agent", "tool", "code", "upstream_status")


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "at": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "logger": record.name,
            "pid": record.process,
            "message": record.getMessage().encode(errors="backslashreplace").decode(),
        }
        line |= {name: str(value) for name in _EXTRAS if (value := getattr(record, name, None))}
        if error := record.exc_info and record.exc_info[1]:  # Its text is apt to quote the data at fault.
            frames = traceback.extract_tb(error.__traceback__)
            line["exception"] = type(error).__name__
            line["stack"] = [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames]
        return jsontext.dumps(line).decode()


CONFIG: dict[str, Any] = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"json": {"()": JsonLines}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "toolbooth": {"level": "INFO"},
        # Their warnings quote URLs and answers, where credentials may be.
        **{name: {"level": "CRITICAL"} for name in ("urllib3", "httpx2", "mcp")},
    },
}
