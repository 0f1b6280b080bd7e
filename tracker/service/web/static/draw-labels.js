// The cameras, and the zones' names and counts.

import { caption, fill, polygon, shorten, stroke } from "./canvas.js";
import { wireAnchor } from "./draw-plan.js";
import { crossings, describeCamera } from "./panel.js";
import { colours, font } from "./theme.js";
import { boundsOf } from "./viewport.js";

const MAX_NAMED_CAMERAS = 24; // on the screen at once

export function drawZoneLabels(context, view, layout, valueOf) {
  const taken = [];
  for (const wire of layout.tripwires) {
    const { x, y, angle } = wireAnchor(wire.points.map(view.toScreen));
    const behind = (width) => [x - Math.cos(angle) * (width / 2 + 8), y - Math.sin(angle) * 19];
    const value = valueOf("tripwires", wire);
    drawBadge(context, view, taken, shorten(wire.name), value, colours.wire, behind);
  }
  for (const region of layout.regions) {
    const outline = region.points.map(view.toScreen);
    const [left, top, right, bottom] = boundsOf(outline);
    const [room, value] = [right - left, valueOf("regions", region)];
    if (Math.max(room, bottom - top) < 24) continue;
    const name = room < 60 && value ? "" : shorten(region.name);
    drawBadge(context, view, taken, name, value, colours.region, () => topEdge(outline));
  }
}

export function drawLabels(context, view, { layout, floor, camera }) {
  drawZoneLabels(context, view, layout, (kind, zone) => {
    const counts = floor.zones[kind].find(({ id }) => id === zone.id);
    return kind === "regions" ? `${counts?.occupancy ?? 0}` : crossings(zone, counts);
  });
  const health = new Map(floor.cameras);
  const shown = layout.cameras.filter(({ position }) => onScreen(view, ...view.toScreen(position)));
  for (const each of shown) {
    const { tone } = describeCamera(health.get(each.id));
    const colour = each.id === camera ? colours.accent : colours[tone === "good" ? "text" : tone];
    drawCamera(
      context,
      view,
      each,
      colour,
      each.id === camera || shown.length <= MAX_NAMED_CAMERAS,
    );
  }
}

function onScreen(view, x, y) {
  return x > -20 && y > -20 && x < view.width + 20 && y < view.height + 20;
}

// The middle of the highest side, where a label hides the least.
function topEdge(outline) {
  const middles = outline.map(([x, y], i) => [
    (x + outline.at(i - 1)[0]) / 2,
    (y + outline.at(i - 1)[1]) / 2,
  ]);
  return middles.reduce((best, middle) => (middle[1] < best[1] ? middle : best));
}

function drawBadge(context, view, taken, name, value, colour, place) {
  context.font = font(11.5);
  const [nameWidth, valueWidth] = [name, value].map((text) =>
    text ? context.measureText(text).width + 14 : 0,
  );
  const width = nameWidth + valueWidth;
  const [x, y] = place(width);
  if (
    !onScreen(view, x, y) ||
    taken.some(([tx, ty, tw]) => Math.abs(tx - x) < (tw + width) / 2 && Math.abs(ty - y) < 20)
  )
    return;
  taken.push([x, y, width]);
  const left = x - width / 2;
  context.beginPath();
  context.roundRect(left, y - 10, width, 20, 6);
  fill(context, colours.surface, 0.94);
  stroke(context, colour, 1);
  context.beginPath();
  context.roundRect(left + nameWidth, y - 10, valueWidth, 20, name ? [0, 6, 6, 0] : 6);
  fill(context, colour);
  Object.assign(context, { textAlign: "left", fillStyle: colours.text });
  context.fillText(name, left + 7, y + 0.5);
  context.fillStyle = colours.surface;
  context.fillText(value, left + nameWidth + 7, y + 0.5);
}

function drawCamera(context, view, { name, position, aim }, colour, named) {
  const [x, y] = view.toScreen(position);
  const angle = Math.atan2(position[1] - aim[1], aim[0] - position[0]);
  context.save();
  context.translate(x, y);
  context.rotate(angle);
  if (!named) context.scale(0.7, 0.7);
  polygon(context, [
    [3, 0],
    [11, -5],
    [11, 5],
  ]);
  context.roundRect(-8, -5.5, 13, 11, 3);
  stroke(context, colours.floor, 3);
  fill(context, colour);
  context.restore();
  if (named) caption(context, shorten(name), x, y + (Math.sin(angle) > 0.2 ? -18 : 20), colour);
}
