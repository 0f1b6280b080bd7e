// The tracks as the page remembers them: with trails, and gliding from one update to the next.

import { TRACK_COLOURS } from "./theme.js";

export const TRAIL_S = 8;
export const TRAIL_STEP_S = 0.25;

export class Crowd {
  tracks = []; // in the order of the update's rows
  byId = new Map();
  time = null; // capture time, in seconds
  elapsed = 0; // capture seconds since the update before
  arrived = 0; // page time, in milliseconds
  glideMs = 100;

  update(columns, now) {
    if (columns && columns.time === this.time) return false;
    const time = columns?.time ?? null;
    this.elapsed = time === null || this.time === null ? 0 : time - this.time;
    const known = this.elapsed > 0 ? this.byId : new Map();
    this.glide(now);
    this.glideMs += 0.3 * (Math.min(now - this.arrived, 1000) - this.glideMs);
    [this.time, this.arrived] = [time, now];
    this.tracks = (columns?.ids ?? []).map((id) => known.get(id) ?? newTrack(id));
    this.byId = new Map(this.tracks.map((track) => [track.id, track]));
    for (const [name, column] of Object.entries(columns?.hundredths ?? {})) {
      this.tracks.forEach((track, row) => (track[name] = column[row] / 100));
    }
    this.tracks.forEach((track, row) => {
      track.category = columns.categories[row];
      track.level = columns.levels?.[row] ?? "";
      track.from = [...(track.shown ??= [track.x, track.y])];
      extendTrail(track, time);
    });
    return true;
  }

  // Moves every track's `shown` position on. Returns whether there is further to go.
  glide(now) {
    const share = Math.min(Math.max((now - this.arrived) / this.glideMs, 0), 1);
    for (const { shown, from, x, y } of this.tracks) {
      shown[0] = from[0] + share * (x - from[0]);
      shown[1] = from[1] + share * (y - from[1]);
    }
    return share < 1 && this.tracks.length > 0;
  }
}

export function newTrack(id) {
  const hash = [...id].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) >>> 0, 0);
  return { id, label: id.slice(0, 4), colour: hash % TRACK_COLOURS, trail: [] };
}

function extendTrail({ trail, from }, time) {
  if (!trail.length || time - trail.at(-1)[2] >= TRAIL_STEP_S) trail.push([...from, time]);
  while (trail[0][2] < time - TRAIL_S) trail.shift();
}
