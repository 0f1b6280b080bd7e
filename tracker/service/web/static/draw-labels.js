// The cameras, and the zones' names and counts.

import { NAME_LETTERS, caption, fill, polygon, shorten, stroke, trace } from "./canvas.js";
import { wireAnchor } from "./draw-plan.js";
import { camerasOn } from "./levels.js";
import { byCategory, crossings, describeCamera } from "./panel.js";
import { colours, font } from "./theme.js";
import { boundsOf } from "./viewport.js";

const MAX_NAMED_CAMERAS = 24; // on the screen at once
const HEIGHT = 20; // of a label
// Where else a label may go, nearest first, in steps of its height.
const DETOURS = Array.from({ length: 121 }, (_, i) => [
  2 * ((i % 11) - 5),
  Math.floor(i / 11) - 5,
]).sort((a, b) => Math.hypot(...a) - Math.hypot(...b));

// Finds each label a place that is on the screen, and clear of the controls and of other labels.
class Room {
  constructor(view, marks) {
    const { left, top } = view.element.getBoundingClientRect();
    const controls = [
      ...view.element.parentElement.querySelectorAll(":scope > :not(canvas, #notice)"),
    ];
    const icons = marks.map(view.toScreen);
    this.view = view;
    this.taken = [
      ...controls
        .map((control) => control.getBoundingClientRect())
        .map((box) => [
          box.x - left + box.width / 2,
          box.y - top + box.height / 2,
          box.width,
          box.height,
        ]),
      ...icons.filter((icon) => onScreen(view, ...icon)).map((icon) => [...icon, 18, 14]),
    ];
  }

  claim([x, y], width) {
    const { view, taken } = this;
    const within = (value, half, size) => Math.min(Math.max(value, half + 2), size - half - 2);
    for (const [dx, dy] of DETOURS) {
      const u = within(x + dx * HEIGHT, width / 2, view.width);
      const v = within(y + dy * (HEIGHT + 2), HEIGHT / 2, view.height);
      const hits = ([tx, ty, w, h]) =>
        Math.abs(tx - u) < (w + width) / 2 + 1 && Math.abs(ty - v) < (h + HEIGHT) / 2 + 1;
      if (taken.some(hits)) continue;
      taken.push([u, v, width, HEIGHT]);
      return [u, v];
    }
    return null;
  }
}

const shortNames = new WeakMap(); // by item, and then by length

function shortName(item, among, most = NAME_LETTERS) {
  if (!shortNames.has(item)) shortNames.set(item, []);
  const names = () => among.map(({ name }) => name);
  return (shortNames.get(item)[most] ??= shorten(item.name, names(), most));
}

export function drawZoneLabels(context, view, layout, valueOf, room = new Room(view, [])) {
  layout.tripwires.forEach((wire) => {
    const { x, y, angle } = wireAnchor(wire.points.map(view.toScreen));
    const behind = (width) => [x - Math.cos(angle) * (width / 2 + 8), y - Math.sin(angle) * 19];
    const [name, value] = [shortName(wire, layout.tripwires), valueOf("tripwires", wire)];
    room.taken.push([x, y, 10, 10]); // its arrowhead
    if (onScreen(view, x, y)) drawBadge(context, room, name, value, colours.wire, behind);
  });
  layout.regions.forEach((region) => {
    const outline = region.points.map(view.toScreen);
    const [left, top, right, bottom] = boundsOf(outline);
    const [width, value] = [right - left, valueOf("regions", region)];
    const inView = right > 0 && bottom > 0 && left < view.width && top < view.height;
    if (!inView || Math.max(width, bottom - top) < 24) return;
    const letters = Math.min(Math.max(Math.round(width / 7) - 6, 12), NAME_LETTERS);
    const name = width < 60 && value ? "" : shortName(region, layout.regions, letters);
    drawBadge(context, room, name, value, colours.region, () => topEdge(outline));
  });
}

// `marks` are further places on the floor that no label may cover.
export function drawLabels(context, view, { layout, floor, camera, marks = [] }) {
  const cameras = camerasOn(layout, camera);
  const room = new Room(view, [...cameras.map(({ position }) => position), ...marks]);
  const valueOf = (kind, zone) => {
    const counts = floor.zones[kind].find(({ id }) => id === zone.id);
    if (!counts) return "";
    if (kind === "tripwires") return crossings(zone, counts);
    const present = byCategory(counts, ({ occupancy }) => occupancy, shorten);
    return present.length > 1 && present.length < 4 ? present.join(" · ") : `${counts.occupancy}`;
  };
  drawZoneLabels(context, view, layout, valueOf, room);
  const health = new Map(floor.cameras);
  const shown = cameras.filter(({ position }) => onScreen(view, ...view.toScreen(position)));
  for (const each of shown) {
    const { tone } = describeCamera(health.get(each.id));
    const colour = each.id === camera ? colours.accent : colours[tone === "good" ? "text" : tone];
    const named = each.id === camera || shown.length <= MAX_NAMED_CAMERAS;
    const name = named && shortName(each, layout.cameras);
    drawCamera(context, room, each, colour, name);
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

function drawBadge(context, room, name, value, colour, place) {
  context.font = font(11.5);
  const [nameWidth, valueWidth] = [name, value].map((text) =>
    text ? context.measureText(text).width + 14 : 0,
  );
  const width = nameWidth + valueWidth;
  const wanted = place(width);
  const [x, y] = room.claim(wanted, width) ?? [];
  if (x === undefined) return;
  context.beginPath();
  trace(context, [wanted, [x, y]]);
  stroke(context, colour, 1, 0.6);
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

function drawCamera(context, room, { position, aim }, colour, name) {
  const [x, y] = room.view.toScreen(position);
  const angle = Math.atan2(position[1] - aim[1], aim[0] - position[0]);
  context.save();
  context.translate(x, y);
  context.rotate(angle);
  if (!name) context.scale(0.7, 0.7);
  polygon(context, [
    [3, 0],
    [11, -5],
    [11, 5],
  ]);
  context.roundRect(-8, -5.5, 13, 11, 3);
  stroke(context, colours.floor, 3);
  fill(context, colour);
  context.restore();
  if (!name) return;
  context.font = font(11);
  const wanted = [x, y + (Math.sin(angle) > 0.2 ? -19 : 20)];
  const place = room.claim(wanted, context.measureText(name).width);
  if (place) caption(context, name, ...place, colour);
}
