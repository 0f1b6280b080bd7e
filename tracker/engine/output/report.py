"""The kernels' numbers as `Tracks`: with IDs, labels, camera names and metadata."""

import hashlib
import uuid
from collections.abc import Sequence
from itertools import islice
from typing import Any

from floortrack.common.arrays import Floats, Ints
from floortrack.tracker.engine.lifecycle.reidentification import MAX_LOST
from floortrack.tracker.engine.output import table as output
from floortrack.tracker.engine.workspace import Workspace
from floortrack.tracker.frame import Frame
from floortrack.tracker.tracks import Swap, Tracks

MAX_METADATA_KEYS = 64
MAX_CACHED_CAMERA_SETS = 10_000


class CameraSets(dict[bytes, tuple[str, ...]]):
    """Camera names by bit mask, worked out once each."""

    def __init__(self, uids: list[str]) -> None:
        self._uids = uids

    def __missing__(self, mask: bytes) -> tuple[str, ...]:
        if len(self) > MAX_CACHED_CAMERA_SETS:
            self.clear()
        bits, names = int.from_bytes(mask, "little"), []
        while bits:
            names.append(self._uids[(bits & -bits).bit_length() - 1])
            bits &= bits - 1
        self[mask] = tuple(names)
        return self[mask]


class Reporter:
    def __init__(self, scene_uid: str, cameras: list[str]) -> None:
        self.set_cameras(cameras)
        self._categories: list[str] = []
        self._seen_by: list[tuple[str, ...]] = []
        self._set_aside: tuple[str, ...] = ()
        self._frozen: tuple[str, ...] = ()
        self._scene_uid = scene_uid
        self._serials: list[int] = []  # as last reported; the next two run parallel to it
        self._ids: list[str] = []
        self._metadata: list[dict[str, Any] | None] = []
        self._hidden: dict[int, dict[str, Any]] = {}  # the metadata of those that may come back

    def set_cameras(self, uids: list[str]) -> None:
        self._cameras, self._tags = CameraSets(uids), b""

    def report(
        self,
        now: float,
        published: output.Published,
        labels: list[str],
        frames: Sequence[Frame],
        work: Workspace,
    ) -> Tracks:
        table, tags, matches, swaps = published
        if (content := tags.tobytes()) != self._tags:  # most steps change none of this
            self._tags = content
            self._follow(tags[:-2, output.SERIAL].tolist(), table[:, output.FIRST_SEEN])
            self._categories = [labels[number] for number in tags[:-2, output.CLASS].tolist()]
            masks = tags[:, output.CAMERAS :].view(f"V{tags[0, output.CAMERAS :].nbytes}")
            names = map(self._cameras.__getitem__, masks.ravel().tolist())
            *self._seen_by, self._set_aside, self._frozen = names
        self._carry_metadata(frames, matches)
        return Tracks(
            time=now,
            ids=self._ids.copy(),
            categories=self._categories.copy(),
            positions=table[:, output.POSITION : output.VELOCITY],
            velocities=table[:, output.VELOCITY : output.SIZE],
            sizes=table[:, output.SIZE : output.HEADING],
            headings=table[:, output.HEADING],
            confidences=table[:, output.CONFIDENCE],
            covariances=table[:, output.COVARIANCE : output.FIRST_SEEN].reshape(-1, 2, 2),
            cameras=self._seen_by.copy(),
            first_seen=table[:, output.FIRST_SEEN],
            unseen_for=table[:, output.UNSEEN],
            metadata=self._metadata.copy(),
            matches=matches,
            swaps=tuple(self._swap(*swap) for swap in work.swaps[:swaps].tolist()) if swaps else (),
            set_aside=self._set_aside,
            frozen=self._frozen,
        )

    def ids(self) -> dict[int, str]:
        """Those last reported, by serial."""
        return dict(zip(self._serials, self._ids, strict=True))

    def _swap(self, serials: Ints, first_seen: Floats, since: float) -> Swap:
        first, second = map(self._name, serials.tolist(), first_seen.tolist())
        return Swap(first, second, since)

    def _follow(self, serials: list[int], first_seen: Floats) -> None:
        if serials == self._serials:
            return
        before = {serial: row for row, serial in enumerate(self._serials)}
        rows = [before.get(serial) for serial in serials]
        self._ids = [
            self._name(serials[k], float(first_seen[k])) if row is None else self._ids[row]
            for k, row in enumerate(rows)
        ]
        self._hidden |= {
            s: kept for s, kept in zip(self._serials, self._metadata, strict=True) if kept
        }
        self._metadata = [self._hidden.pop(serial, None) for serial in serials]
        for serial in list(islice(self._hidden, max(len(self._hidden) - 2 * MAX_LOST, 0))):
            del self._hidden[serial]
        self._serials = serials

    def _name(self, serial: int, first_seen: float) -> str:
        """The same on every replay of a recording, yet new after a restart on live data."""
        seed = f"{self._scene_uid!r} {first_seen:.3f} {serial}".encode()
        return str(uuid.UUID(bytes=hashlib.blake2b(seed, digest_size=16).digest(), version=4))

    def _carry_metadata(self, frames: Sequence[Frame], matches: Ints) -> None:
        """Each attribute keeps its latest value."""
        first = 0
        for frame in frames:
            if frame.metadata is not None:
                rows = matches[first : first + len(frame.boxes)].tolist()
                for row, given in zip(rows, frame.metadata, strict=False):
                    if given and row >= 0:
                        merged = (self._metadata[row] or {}) | given
                        self._metadata[row] = merged if len(merged) <= MAX_METADATA_KEYS else given
            first += len(frame.boxes)
