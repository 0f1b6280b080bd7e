// One camera's image plane: its detections, and where the tracks and the floor should appear in it.

import { caption, fill, polygon, stroke, trace } from "./canvas.js";
import { colours } from "./theme.js";

const EDGES = [
  [0, 1, 2, 3, 0, 4, 5, 6, 7, 4],
  [1, 5],
  [2, 6],
  [3, 7],
];
const MAX_DETAILED = 60;

export function drawCameraView(context, { layout, camera, backdrop, seen, crowd }) {
  const [width, height] = layout.cameras.find(({ id }) => id === camera).resolution;
  const { clientWidth, clientHeight } = context.canvas;
  const scale = Math.min(clientWidth / width, clientHeight / height);
  const [left, top] = [(clientWidth - width * scale) / 2, (clientHeight - height * scale) / 2];
  const toScreen = ([u, v]) => (u === null ? [null] : [left + u * scale, top + v * scale]);
  const lines = (list, colour, lineWidth, alpha) => {
    context.beginPath();
    for (const points of list) trace(context, points.map(toScreen));
    stroke(context, colour, lineWidth, alpha);
  };

  context.beginPath();
  context.roundRect(left, top, width * scale, height * scale, 8);
  fill(context, colours.floor);
  context.clip();
  stroke(context, colours.line, 2);
  if (backdrop) {
    lines(backdrop.grid, colours.muted, 1, 0.22);
    lines(backdrop.regions, colours.region, 1.5, 0.7);
    lines(backdrop.tripwires, colours.wire, 2.5, 0.9);
  }
  if (!seen) return;

  const detailed = seen.rows.length <= MAX_DETAILED;
  seen.rows.forEach((row, i) => {
    const track = crowd.tracks[row];
    const colour = colours.tracks[track.colour];
    const corners = Array.from({ length: 8 }, (_, k) => seen.corners[i].slice(2 * k, 2 * k + 2));
    lines(
      EDGES.map((edge) => edge.map((k) => corners[k])),
      colour,
      1,
      0.85,
    );
    if (!detailed) return;
    const points = corners.map(toScreen);
    polygon(context, points.slice(0, 4));
    fill(context, colour, 0.35);
    caption(
      context,
      track.label,
      (points[4][0] + points[6][0]) / 2,
      Math.min(...points.map(([, y]) => y)) - 9,
      colour,
    );
  });
  const boxes = seen.boxes.map(([l, t, r, b]) => [
    [l, t],
    [r, t],
    [r, b],
    [l, b],
    [l, t],
  ]);
  const arm = 6 / scale;
  const crosses = seen.centres.flatMap(([u, v]) => [
    [
      [u - arm, v],
      [u + arm, v],
    ],
    [
      [u, v - arm],
      [u, v + arm],
    ],
  ]);
  lines([...boxes, ...crosses], colours.text, detailed ? 1.5 : 1 / devicePixelRatio, 0.9);
}
