// Fetches what stays still in a scene, and works out how much of the floor to show.

import { get } from "./connection.js";
import { floorOutline } from "./draw-plan.js";
import { boundsOf } from "./viewport.js";

export async function loadPlan(scene, layout_version = "") {
  const layout = await get("view/layout", { scene });
  const map = layout.map_scale
    ? await loadImage(`view/map?${new URLSearchParams({ scene, layout_version })}`)
    : null;
  return { layout, map, bounds: extent(layout, floorOutline(layout, map)) };
}

export function loadImage(src) {
  const image = Object.assign(new Image(), { src });
  return image.decode().then(
    () => image,
    () => null,
  );
}

// The part of the floor that the whole view shows.
export function extent({ cameras, regions, tripwires, surfaces = [] }, known) {
  const watched = ({ position: [x, y], aim, coverage }) => {
    const range = 1.3 * Math.hypot(aim[0] - x, aim[1] - y);
    return range < 2
      ? coverage
      : [aim, ...coverage.filter(([u, v]) => Math.hypot(u - x, v - y) < Math.min(range, 15))];
  };
  return boundsOf([
    ...(known.length ? known : cameras.flatMap(watched)),
    ...cameras.map(({ position }) => position),
    ...[...regions, ...tripwires, ...surfaces].flatMap(({ points }) => points),
  ]);
}
