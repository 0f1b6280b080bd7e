// The floor in the history view: a range's heat map with its key, or playback of a moment.

import { seconds } from "./calendar.js";
import { clear } from "./canvas.js";
import { drawZoneLabels } from "./draw-labels.js";
import { drawPlan } from "./draw-plan.js";
import { drawTracks } from "./draw-tracks.js";
import { GRADIENT, HeatMap } from "./heat.js";
import { layoutOn, levelIn, thoseOn } from "./levels.js";
import { onLevelChosen, showLevels } from "./level-switch.js";
import { $, duration, setText, showNotice } from "./panel.js";
import { Playback } from "./playback.js";
import { Viewport } from "./viewport.js";

const NO_PATHS = "No paths are kept of this range. The setting keep_paths keeps them.";

export class PastFloor {
  plan = null; // the layout, its map and its bounds
  level = "";
  cells = []; // of heat, on every level
  heat = null;
  paths = null; // the first and last second that can be played
  playing = null; // when the last frame was drawn
  frame = null;

  // `onMoment` is told when playback rests at a time, or at null for the heat map. `linkTo` gives a
  // time's address, and `resolve` the time of a wall time. `onLevel` is told of a chosen level.
  constructor({ onMoment, onLevel, linkTo, resolve, onError }) {
    Object.assign(this, { onMoment, linkTo, onError });
    this.view = new Viewport($("#floor"), { onChange: () => this.redraw(true), onTap: () => {} });
    $("#heat-key i").style.background = GRADIENT;
    const on = (selector, type, action) => $(selector).addEventListener(type, action);
    on("#show-heat", "click", () => this.time !== null && this.rest(null));
    on("#show-paths", "click", () => this.rest(this.time ?? this.paths[0]));
    on("#play", "click", () => (this.playing === null ? this.play() : this.rest(this.time)));
    on("#slider", "input", ({ target }) => this.seek(target.valueAsNumber));
    on("#slider", "change", () => this.playing === null && this.rest(this.time));
    on("#moment", "change", ({ target }) => target.value && resolve(target.value));
    on("#speed", "change", ({ target }) => (this.playback.speed = +target.value));
    onLevelChosen((level) => (this.setLevel(level), onLevel(level)));
  }

  get time() {
    return this.playback?.time ?? null;
  }

  setPlan(plan) {
    this.plan = plan;
    this.playback = new Playback(plan.layout.id, () => this.redraw(), this.onError);
    this.playback.speed = +$("#speed").value;
    this.view.atHome = true;
    this.view.setHome(plan.bounds);
  }

  setLevel(wanted) {
    Object.assign(this, { level: levelIn(this.plan.layout, wanted).id, heat: null });
    const rows = thoseOn(this.level, this.cells);
    if (rows.length) {
      this.heat = new HeatMap(this.plan.bounds, rows[0].size);
      for (const cell of rows) this.heat.add([cell], cell.seconds);
      this.heat.paint();
    }
    [0.5, 1].forEach((share, i) => {
      const text = this.heat ? duration(this.heat.densityAt(share)) + (i ? " or more" : "") : "";
      setText($("#heat-key p:last-child").children[i + 1], text);
    });
    this.redraw(true);
  }

  setRange({ from, to, rows }, { first_path, last_path }, calendar, watched, level) {
    Object.assign(this, { calendar, watched, cells: rows });
    this.setLevel(level);
    const first = Math.max(Math.floor(seconds(first_path)), seconds(from));
    const last = Math.min(Math.ceil(seconds(last_path)), seconds(to));
    this.paths = first <= last ? [first, last] : null;
    Object.assign($("#show-paths"), { disabled: !this.paths, title: this.paths ? "" : NO_PATHS });
    if (this.paths) Object.assign($("#slider"), { min: first, max: last });
  }

  canPlay(time) {
    return !!this.paths && this.paths[0] <= time && time <= this.paths[1];
  }

  play() {
    if (this.time >= this.paths[1]) this.seek(this.paths[0]);
    this.playing = performance.now();
    this.redraw();
  }

  rest(time) {
    this.playing = null;
    this.seek(time);
    this.onMoment(time);
  }

  seek(time) {
    if (time === null) this.playback.time = null;
    else this.playback.seek(time);
    this.redraw();
  }

  redraw(plan = false) {
    this.stalePlan ||= plan;
    this.frame ??= requestAnimationFrame((now) => this.draw(now));
  }

  draw(now) {
    this.frame = null;
    if (!this.plan || !this.calendar) return;
    if (this.playing !== null) this.advance(now);
    const { view, playback, time } = this;
    const layout = layoutOn(this.plan.layout, this.level);
    const tracks = time !== null && playback.ready ? playback.tracks() : [];
    showLevels(layout, this.level, time !== null && playback.ready && tracks);
    if (this.stalePlan) drawPlan(clear($("#plan")), view, { ...this.plan, layout, layers: {} });
    this.stalePlan = false;
    const context = clear($("#floor"));
    if (time === null) {
      this.heat?.draw(context, view, now);
      setText($("#present"), "");
      showNotice(this.heat ? null : this.watched ? "Nobody was seen" : "No data in this range");
    } else {
      const layers = { ids: true, trails: true };
      drawTracks(context, view, { crowd: { tracks: thoseOn(this.level, tracks ?? []) }, layers });
      showNotice(tracks ? null : "No data", "No paths are kept of this moment.");
      setText($("#present"), tracks && playback.ready ? `${tracks.length} tracked` : "");
    }
    drawZoneLabels(context, view, layout, () => "");
    this.showControls();
  }

  advance(now) {
    const { playback, paths } = this;
    const elapsed = playback.ready ? Math.min(Math.max(now - this.playing, 0) / 1000, 0.5) : 0;
    const time = playback.time + elapsed * playback.speed;
    this.playing = now;
    if (paths && time < paths[1]) this.seek(time);
    else this.rest(paths?.[1] ?? null);
  }

  showControls() {
    const { time } = this;
    $("#show-heat").setAttribute("aria-pressed", time === null);
    $("#show-paths").setAttribute("aria-pressed", time !== null);
    $("#heat-key").hidden = time !== null;
    $("#player").hidden = time === null;
    if (time === null) return;
    $("#play").setAttribute("aria-label", this.playing === null ? "Play" : "Pause");
    $("#play").disabled = $("#slider").disabled = !this.paths;
    $("#slider").value = Math.floor(time);
    $("#slider").setAttribute("aria-valuetext", this.calendar.say("moment", time));
    if (document.activeElement !== $("#moment")) $("#moment").value = this.calendar.wall(time);
    $("#link").href = this.linkTo(time);
  }
}
