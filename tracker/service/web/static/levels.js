// What belongs to the level that is shown. The floor's id is "".

export const hasLevels = ({ levels = [] }) => levels.length > 1;

// That level if the scene has it, and otherwise the floor.
export function levelIn({ levels = [] }, wanted) {
  return levels.find(({ id }) => id === wanted) ?? { id: "", name: "Floor", height: 0 };
}

// A zone on stairs is on both the levels that they join.
export function levelsOf({ surfaces = [] }, { level }) {
  return surfaces.find(({ id }) => id === level)?.levels ?? [""];
}

// The layout with only the zones of one level, which it names as its `level`.
export function layoutOn(layout, wanted) {
  const level = levelIn(layout, wanted);
  const own = (zones) => zones.filter((zone) => levelsOf(layout, zone).includes(level.id));
  return { ...layout, level, regions: own(layout.regions), tripwires: own(layout.tripwires) };
}

// Tracks, or cells of heat. Whatever was recorded on a level that is gone is not shown.
export const thoseOn = (level, items) => items.filter((item) => (item.level ?? "") === level);

// The rings round what a camera sees of the layout's level.
export function coverageOn({ surfaces = [], level }, camera) {
  return surfaces.length ? (camera.levels[level.id] ?? []) : [camera.coverage];
}

// Those that see the level, the selected one, and any that sees nothing and would be on none.
export function camerasOn({ cameras, level }, selected) {
  const isOn = ({ levels = {} }) => Object.hasOwn(levels, level.id) || !Object.keys(levels).length;
  return cameras.filter((camera) => camera.id === selected || isOn(camera));
}
