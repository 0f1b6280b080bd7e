// Tracks on the floor. Each kind of mark is one path for each colour, which keeps crowds fluid.

import { caption, fill, stroke } from "./canvas.js";
import { colours } from "./theme.js";

const SIGMAS = 2.45; // the ellipse that holds 95 % of a normal distribution in the plane
const MAX_DETAILED = 200; // on the screen at once; past that, IDs and long trails only blur
const UNSEEN_S = 0.6; // after which a track is drawn hollow: it is only predicted

export function drawTracks(context, view, { crowd, layers, track: selected }) {
  const visible = crowd.tracks.filter((track) => place(track, view));
  const detailed = visible.length <= MAX_DETAILED;
  const groups = colours.tracks.map((colour, i) => [
    colour,
    visible.filter((track) => track.colour === i),
  ]);
  const each = (mark, paint) => {
    for (const [colour, tracks] of groups) {
      context.beginPath();
      for (const track of tracks) mark(track);
      paint(colour);
    }
  };
  context.lineJoin = detailed ? "round" : "bevel";
  if (layers.trails) {
    // A trail is drawn in thirds, the older fainter.
    for (const [from, to, alpha] of detailed
      ? [
          [0, 11, 0.6],
          [11, 22, 0.35],
          [22, 33, 0.15],
        ]
      : [[0, 8, 0.5]]) {
      each(
        (track) => trail(context, view, track, from, to, detailed ? 1 : 4),
        (colour) => stroke(context, colour, detailed ? 2 : 1 / devicePixelRatio, alpha),
      );
    }
  }
  if (layers.uncertainty)
    each(
      (track) => ellipse(context, view, track),
      (colour) => fill(context, colour, 0.2),
    );
  each(
    (track) => isLarge(track, view) && footprint(context, view, track),
    (colour) => {
      fill(context, colour, 0.18);
      stroke(context, colour, 1.25);
    },
  );
  each(
    (track) => marker(context, track),
    (colour) => {
      if (detailed) stroke(context, colours.surface, 3);
      fill(context, colour);
    },
  );
  context.beginPath();
  for (const track of visible)
    if (track.unseen > UNSEEN_S) circle(context, track, 0.6 * track.radius);
  fill(context, colours.surface);
  if (layers.ids && detailed) for (const track of visible) label(context, track);
  if (visible.includes(selected)) {
    context.beginPath();
    circle(context, selected, selected.radius + 5);
    stroke(context, colours.text, 1.5);
    label(context, selected);
  }
}

// Works out where and how large the track is on the screen. Returns whether any of it shows.
function place(track, view) {
  track.px = view.x(track.shown[0]);
  track.py = view.y(track.shown[1]);
  track.radius = Math.min(2 + 0.075 * view.scale, 9);
  const margin = 20 + track.length * view.scale;
  return (
    track.px > -margin &&
    track.py > -margin &&
    track.px < view.width + margin &&
    track.py < view.height + margin
  );
}

function isLarge(track, view) {
  return track.length > 0.9 && track.length * view.scale > 4 * track.radius;
}

function trail(context, view, { trail: points, px, py }, from, to, stride) {
  if (from === 0) context.moveTo(px, py);
  else if (from <= points.length) context.moveTo(...view.toScreen(points.at(-from)));
  for (let back = from + stride; back <= Math.min(to, points.length); back += stride) {
    const [x, y] = points.at(-back);
    context.lineTo(view.x(x), view.y(y));
  }
}

function ellipse(context, view, { px, py, major, minor, tilt, radius }) {
  const [a, b] = [SIGMAS * major * view.scale, SIGMAS * minor * view.scale];
  if (a <= radius + 1) return; // the marker would hide it
  context.moveTo(px + a * Math.cos(tilt), py - a * Math.sin(tilt));
  context.ellipse(px, py, a, b, -tilt, 0, 2 * Math.PI);
}

function footprint(context, view, { px, py, length, width, heading }) {
  const [cos, sin] = [(Math.cos(heading) * view.scale) / 2, (Math.sin(heading) * view.scale) / 2];
  [
    [1, 1],
    [-1, 1],
    [-1, -1],
    [1, -1],
    [1, 1],
  ].forEach(([along, across], i) => {
    const [a, b] = [along * length, across * width];
    context[i ? "lineTo" : "moveTo"](px + a * cos - b * sin, py - a * sin - b * cos);
  });
}

// A drop whose tip points along the heading.
function marker(context, { px, py, radius, heading }) {
  const [tipX, tipY] = [
    px + 1.75 * radius * Math.cos(heading),
    py - 1.75 * radius * Math.sin(heading),
  ];
  context.moveTo(tipX, tipY);
  context.arc(px, py, radius, 0.96 - heading, -0.96 - heading);
  context.lineTo(tipX, tipY);
}

function circle(context, { px, py }, radius) {
  context.moveTo(px + radius, py);
  context.arc(px, py, radius, 0, 2 * Math.PI);
}

function label(context, track) {
  caption(
    context,
    track.label,
    track.px,
    track.py - track.radius - 11,
    colours.tracks[track.colour],
  );
}
