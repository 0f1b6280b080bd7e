// The surfaces of the level that is shown: platforms, slopes, and the edges of the levels above.

import { fill, polygon, stroke, trace } from "./canvas.js";
import { mean } from "./motion.js";
import { colours } from "./theme.js";

const TREAD_M = 0.3; // between the lines on stairs; a ramp's are further apart
const STAIRS = 0.25; // rise over run
const ARROWHEAD = [
  [-4, -7],
  [4, 0],
  [-4, 7],
];

export function drawSurfaces(context, view, { surfaces = [], level }) {
  const own = surfaces.filter(({ levels }) => levels.includes(level.id));
  if (level.id) veilAllBut(context, view, own);
  for (const surface of own.toSorted((a, b) => !!a.slope - !!b.slope)) {
    polygon(context, surface.points.map(view.toScreen));
    fill(context, colours.muted, surface.slope ? 0.14 : 0.08);
    stroke(context, colours.muted, 1.25, 0.9);
    if (surface.slope) drawSlope(context, view, surface);
  }
  context.setLineDash([7, 5]);
  for (const { points } of surfaces.filter((surface) => !own.includes(surface))) {
    if (points.some(([, , z]) => z < level.height)) continue;
    polygon(context, points.map(view.toScreen));
    stroke(context, colours.muted, 1, 0.6);
  }
  context.setLineDash([]);
}

// The scene has one plan, so the rest of it fades.
function veilAllBut(context, view, surfaces) {
  context.save();
  for (const { points } of surfaces) {
    polygon(context, points.map(view.toScreen));
    context.rect(0, 0, view.width, view.height);
    context.clip("evenodd");
  }
  context.beginPath();
  context.rect(0, 0, view.width, view.height);
  fill(context, colours.floor, 0.75);
  context.restore();
}

// Lines of equal height, and an arrowhead that points up. The path is the slope's outline.
function drawSlope(context, view, { points, slope }) {
  const outline = points.map(view.toScreen);
  const [x, y] = mean(outline);
  const radius = Math.max(...outline.map(([u, v]) => Math.hypot(u - x, v - y)));
  const spacing = (Math.hypot(...slope) > STAIRS ? 1 : 4) * TREAD_M * view.scale;
  context.save();
  context.clip();
  context.translate(x, y);
  context.rotate(Math.atan2(-slope[1], slope[0]));
  context.beginPath();
  for (let along = -radius; along < radius; along += Math.max(spacing, radius / 500, 4))
    context.rect(along, -radius, 1, 2 * radius);
  fill(context, colours.muted, 0.3);
  context.beginPath();
  trace(context, ARROWHEAD);
  stroke(context, colours.muted, 2);
  context.restore();
}
