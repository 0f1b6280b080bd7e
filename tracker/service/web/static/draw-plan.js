// What stays still on the floor: the map or a grid, coverage, and the zones' outlines.

import { fill, polygon, stroke, trace } from "./canvas.js";
import { drawSurfaces } from "./draw-surfaces.js";
import { coverageOn } from "./levels.js";
import { colours } from "./theme.js";

export function drawPlan(context, view, { layout, map, layers, camera }) {
  const floor = floorOutline(layout, map);
  drawGrid(context, view);
  if (map) drawMap(context, view, map, floor[2]);
  if (layout.area.length) {
    polygon(context, layout.area.map(view.toScreen));
    if (!map) fill(context, colours.surface, 0.7);
    stroke(context, colours.muted, 1, 0.5);
  }
  drawSurfaces(context, view, layout);
  context.save();
  if (floor.length) {
    polygon(context, floor.map(view.toScreen));
    context.clip();
  }
  for (const each of layout.cameras) {
    if (each.id === camera) drawCoverage(context, view, layout, each, 0.2, 0.9);
    else if (layers.coverage && !camera) drawCoverage(context, view, layout, each, 0.045, 0.35);
  }
  context.restore();
  context.lineJoin = context.lineCap = "round";
  for (const region of layout.regions) {
    polygon(context, region.points.map(view.toScreen));
    fill(context, colours.region, 0.08);
    stroke(context, colours.region, 1.5, 0.8);
  }
  for (const wire of layout.tripwires) drawWire(context, wire.points.map(view.toScreen));
}

// The edge of the map, or else of the tracked area. Empty if the scene has neither.
export function floorOutline({ area, map_scale }, map) {
  if (!map) return area;
  const [width, height] = [map.naturalWidth / map_scale, map.naturalHeight / map_scale];
  return [
    [0, 0],
    [width, 0],
    [width, height],
    [0, height],
  ];
}

// The middle of a wire's longest piece, and the screen angle of a forward crossing there.
export function wireAnchor(points) {
  const pieces = points.slice(1).map(([x, y], i) => [x, y, x - points[i][0], y - points[i][1]]);
  const length = ([, , dx, dy]) => Math.hypot(dx, dy);
  const [x, y, dx, dy] = pieces.reduce((best, piece) =>
    length(piece) > length(best) ? piece : best,
  );
  return { x: x - dx / 2, y: y - dy / 2, angle: Math.atan2(dx, -dy) };
}

function drawGrid(context, view) {
  const spacing = view.roundLength(36);
  const [left, top] = view.toWorld(0, 0).map((metres) => Math.floor(metres / spacing) * spacing);
  const step = spacing * view.scale;
  context.beginPath();
  for (let x = view.x(left); x < view.width; x += step)
    context.rect(Math.round(x), 0, 1, view.height);
  for (let y = view.y(top); y < view.height; y += step)
    context.rect(0, Math.round(y), view.width, 1);
  fill(context, colours.line, 0.55);
}

function drawMap(context, view, map, [width, height]) {
  context.save();
  if (colours.dark) context.filter = "invert(0.96) hue-rotate(180deg) saturate(0.6)"; // plans are drawn on white
  context.globalAlpha = 0.9;
  context.drawImage(map, view.x(0), view.y(height), width * view.scale, height * view.scale);
  context.restore();
}

// Coverage fades with distance, as the camera's precision does.
function drawCoverage(context, view, layout, camera, fillAlpha, lineAlpha) {
  const [x, y] = view.toScreen(camera.position);
  const fade = context.createRadialGradient(x, y, 0, x, y, camera.reach * view.scale);
  fade.addColorStop(0, colours.accent);
  fade.addColorStop(1, colours.accent.replace(")", ", 0)"));
  context.beginPath();
  for (const ring of coverageOn(layout, camera)) {
    trace(context, ring.map(view.toScreen));
    context.closePath();
  }
  fill(context, fade, fillAlpha);
  stroke(context, fade, 1, lineAlpha);
}

function drawWire(context, points) {
  context.beginPath();
  trace(context, points);
  stroke(context, colours.wire, 3);
  const { x, y, angle } = wireAnchor(points);
  context.save();
  context.translate(x, y);
  context.rotate(angle);
  polygon(context, [
    [3, -6],
    [11, 0],
    [3, 6],
  ]);
  fill(context, colours.wire);
  context.restore();
}
