"""Log lines: plain on a terminal, and otherwise JSON in SceneScape's layout."""

import json
import logging
import sys
from datetime import UTC, datetime

from floortrack.tracker.faults import printable


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        moment = datetime.fromtimestamp(record.created, UTC)
        line = {
            "timestamp": moment.isoformat(timespec="milliseconds").replace("+00:00", "Z"),
            "level": record.levelname,
            "msg": record.getMessage(),
            "service": "floortrack",
            "component": record.name.rpartition(".")[2],
        }
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return json.dumps(line | getattr(record, "fields", {}))


class TerminalFormatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        """Names come from the network, and must not be able to steer the terminal."""
        return printable(super().formatMessage(record))


def start_logging(level: str) -> None:
    handler = logging.StreamHandler()
    plain = TerminalFormatter("%(asctime)s %(levelname)-7s %(message)s", "%H:%M:%S")
    handler.setFormatter(plain if sys.stderr.isatty() else JsonFormatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("floortrack").setLevel(level.upper())
    logging.captureWarnings(True)
