// All that can be drawn in a scene, as one list of shapes, and where on a pane each one is.

import { distance, mean, minus, over, plus, times } from "./motion.js";

export const KINDS = {
  regions: { word: "Region", colour: "region", fewest: 3, named: true },
  tripwires: { word: "Tripwire", colour: "wire", fewest: 2, named: true, open: true },
  area: { word: "Tracked area", colour: "muted", fewest: 3 },
  ignore: { word: "Mask", colour: "bad", fewest: 3 },
};
const EDGE_PIXELS = 9;

// A mask with a `camera` is in that camera's pixels. Everything else is on the floor.
export function shapesOf(scene) {
  const zones = (kind) => (scene[kind] ?? []).map((zone, index) => ({ kind, index, ...zone }));
  const masks = ({ ignore = [] }, camera) =>
    ignore.map((points, index) => ({ kind: "ignore", index, camera, points }));
  return [
    ...zones("regions"),
    ...zones("tripwires"),
    ...(scene.area ? [{ kind: "area", index: 0, points: scene.area }] : []),
    ...masks(scene, ""),
    ...scene.cameras.flatMap((camera) => masks(camera, camera.uid)),
  ].map((shape) => ({ camera: "", ...shape, key: keyOf(shape) }));
}

export const keyOf = ({ kind, index, camera = "" }) => `${kind}/${index}/${camera}`;

export function listOf(scene, { kind, camera }) {
  const owner = camera ? scene.cameras.find(({ uid }) => uid === camera) : scene;
  return (owner[kind] ??= []);
}

// With null for `points` it is deleted.
export function reshape(scene, shape, points) {
  const list = listOf(scene, shape);
  if (shape.kind === "area") scene.area = points;
  else if (!points) list.splice(shape.index, 1);
  else if (KINDS[shape.kind].named) list[shape.index].points = points;
  else list[shape.index] = points;
}

export function edgesOf({ kind, points }) {
  const edges = points.map((point, i) => [point, points[(i + 1) % points.length]]);
  return KINDS[kind].open ? edges.slice(0, -1) : edges;
}

export const middlesOf = (shape) => edgesOf(shape).map(mean);

export function encloses(points, [x, y]) {
  const crossed = edgesOf({ kind: "area", points }).filter(
    ([[x0, y0], [x1, y1]]) => y0 > y !== y1 > y && x < x0 + ((y - y0) * (x1 - x0)) / (y1 - y0),
  );
  return crossed.length % 2 === 1;
}

function isOnEdge(shape, pane, at) {
  return edgesOf(shape).some((edge) => {
    const [from, to] = edge.map(pane.toScreen);
    const share = Math.min(Math.max(over(minus(at, from), minus(to, from))[0], 0), 1);
    return distance(at, plus(from, times(minus(to, from), [share, 0]))) < EDGE_PIXELS;
  });
}

// An edge comes before an inside. The tracked area has none, or it would cover the whole floor.
export function shapeAt(shapes, pane, at) {
  const isInside = ({ kind, points }) =>
    kind !== "area" && !KINDS[kind].open && encloses(points, pane.toWorld(at));
  return shapes.findLast((shape) => isOnEdge(shape, pane, at)) ?? shapes.findLast(isInside);
}
