"""Scenes' tracks made to order, as their engines would give them."""

from dataclasses import replace

import numpy as np

from floortrack.calibration.scene.model import Scene
from floortrack.tracker.site.site import Site
from tests.zones.made import START, tracks_at

DT = 0.1


def key(name):
    """As long as a UUID."""
    return name.ljust(36, ".")


class Engine:
    """Follows paths, each a function of seconds that gives x, y or x, y, z, or None."""

    def __init__(self, sigma=0.1, category="person", heights=None, **paths):
        self.paths, self.sigma, self.category, self.heights = paths, sigma, category, heights or {}
        self._born = {}

    def step(self, t, **more):
        places = {name: at for name, path in self.paths.items() if (at := path(t)) is not None}
        tracks = tracks_at(t, {key(name): at for name, at in places.items()}, self.category)
        for row, (name, at) in enumerate(places.items()):
            ahead, behind = self.paths[name](t + 1e-3), self.paths[name](t - 1e-3)
            steps = [np.subtract(b, a) for a, b in ((at, ahead), (behind, at)) if a and b]
            tracks.velocities[row, : len(at)] = 1e3 * min(steps, key=np.linalg.norm, default=0)
            tracks.first_seen[row] = START + self._born.setdefault(name, t)
            tracks.sizes[row, 2] = self.heights.get(name, 1.7)
        tracks.covariances[:] = self.sigma**2 * np.eye(2)
        tracks.confidences[:] = 0.99
        return replace(tracks, **more)


def walk(y=0.0, x=0.0, speed=1.0, z=0.0, since=-1.0, until=1e9):
    return lambda t: (x + speed * t, y, z) if since <= t < until else None


def times(seconds, start=0.0):
    return [round(start + k * DT, 3) for k in range(round((seconds - start) / DT))]


def site_of(uids):
    return Site([Scene(uid, uid, (), site="site") for uid in uids])


def run(seconds, **engines):
    """Each scene's named steps by uid, and the site's under "site"."""
    site, steps = site_of(engines), {uid: [] for uid in [*engines, "site"]}
    for t in times(seconds):
        for uid, engine in engines.items():
            named, merged = site.update(uid, engine.step(t))
            steps[uid].append(named)
            steps["site"] += merged
    steps["site"] += site.flush()
    return steps


def ids(steps):
    """In the order of their first showing."""
    return list(dict.fromkeys(uid.rstrip(".") for tracks in steps for uid in tracks.ids))


def id_at(tracks, y):
    (row,) = np.flatnonzero(abs(tracks.positions[:, 1] - y) < 0.2)
    return tracks.ids[row].rstrip(".")
