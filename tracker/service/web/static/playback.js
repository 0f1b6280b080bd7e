// Plays stored paths: fetches them a little ahead, and puts each track between its snapshots.

import { get } from "./connection.js";
import { TRAIL_S, TRAIL_STEP_S, newTrack } from "./crowd.js";

const MAX_GAP_S = 3; // between two snapshots of one stretch; they are taken about once a second
const AHEAD_S = 10; // of playing, fetched at a time

export class Playback {
  time = null; // capture time, in seconds
  speed = 1;
  loaded = null; // from, until, and the snapshots between
  loading = false;

  constructor(scene, onLoad, onError) {
    Object.assign(this, { scene, onLoad, onError });
  }

  get ready() {
    const { time, loaded } = this;
    return !!loaded && loaded.from <= time - TRAIL_S && time + MAX_GAP_S <= loaded.until;
  }

  // Moves to a time, and fetches what it and the next seconds need.
  async seek(time) {
    this.time = time;
    const ahead = AHEAD_S * this.speed;
    if (this.loading || (this.ready && time + ahead / 2 < this.loaded.until)) return;
    const [from, until] = [time - TRAIL_S - MAX_GAP_S, time + ahead + MAX_GAP_S];
    this.loading = true;
    try {
      const snapshots = await get("view/paths", { scene: this.scene, start: from, end: until });
      for (const one of snapshots) one.rows = new Map(one.ids.map((id, row) => [id, row]));
      this.loaded = { from, until, snapshots };
    } catch (error) {
      return this.onError(error);
    } finally {
      this.loading = false;
    }
    this.onLoad();
    if (!this.ready) this.seek(this.time);
  }

  // As `drawTracks` takes them, or null if nothing was stored of this moment.
  tracks() {
    const now = this.between(this.time);
    if (!now) return null;
    const steps = TRAIL_S / TRAIL_STEP_S;
    const earlier = Array.from({ length: steps }, (_, k) =>
      this.between(this.time - (steps - k) * TRAIL_STEP_S),
    );
    const { ids, levels, hundredths } = now.before;
    return ids.map((id, row) => {
      const [heading, length, width] = hundredths.slice(3).map((column) => column[row] / 100);
      const trail = earlier.map((then) => then && place(id, then)).filter(Boolean);
      const shape = { heading, length, width, unseen: 0, level: levels[row] };
      return { ...newTrack(id), ...shape, trail, shown: place(id, now) };
    });
  }

  between(time) {
    const { snapshots } = this.loaded;
    const index = snapshots.findLastIndex((one) => one.time <= time);
    const [before, after] = [snapshots[index], snapshots[index + 1]];
    if (before && after && after.time - before.time <= MAX_GAP_S)
      return { before, after, share: (time - before.time) / (after.time - before.time) };
    const near = [before, after].find((one) => one && Math.abs(time - one.time) <= 1);
    return near ? { before: near, after: near, share: 0 } : null;
  }
}

function place(id, { before, after, share }) {
  const [from, to] = [before.rows.get(id), after.rows.get(id)];
  if (from === undefined) return null;
  return [0, 1].map((axis) => {
    const start = before.hundredths[axis][from];
    return (start + share * ((after.hundredths[axis][to] ?? start) - start)) / 100;
  });
}
