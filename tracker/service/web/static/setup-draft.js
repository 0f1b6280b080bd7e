// The scene as it is being edited, with undo, and its way to and from the file.
//
// A snapshot holds the `scene`, its `cameras`, `levels` and `surfaces` as they are drawn, any
// `fault` that the service finds in it, and its `frame`: the motion to it from the frame in which
// the page began.

import { get, send } from "./connection.js";
import { STILL, apply, compose, inverse } from "./motion.js";
import { refresh, site } from "./setup-site.js";

export const draft = {
  file: null, // as last read
  version: "", // of the file that `saved` is from
  saved: null,
  now: null,
  past: [],
  future: [],
};

let queue = Promise.resolve();

// One at a time, since each builds on the snapshot that the last has left.
function inTurn(task) {
  const result = queue.then(task);
  queue = result.catch(() => {});
  return result.finally(refresh);
}

const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);
const address = (uid) => `api/setup/scenes/${encodeURIComponent(uid)}`;

export const isDirty = () => !!draft.now && !same(draft.now.scene, draft.saved.scene);
export const inConflict = () => draft.file.version !== draft.version;
export const sinceSaved = () => compose(inverse(draft.saved.frame), draft.now.frame);

export function uidFrom(name, taken) {
  const stem =
    name
      .toLowerCase()
      .match(/[\p{L}\p{N}]+/gu)
      ?.join("-")
      .slice(0, 60) ?? "unnamed";
  let uid = stem;
  for (let n = 2; taken.includes(uid); n++) uid = `${stem}-${n}`;
  return uid;
}

// Of the zones that lie as they were saved, since the service counts those.
export function liveCounts(scene = draft.now.scene) {
  const placeIn = (zones = [], id) =>
    zones.filter(({ uid }) => uid === id).map(({ points, level }) => [points, level]);
  const unchanged = (kind) =>
    (site.floor?.zones[kind] ?? []).filter(({ id }) =>
      same(placeIn(scene[kind], id), placeIn(draft.saved.scene[kind], id)),
    );
  return { regions: unchanged("regions"), tripwires: unchanged("tripwires") };
}

function stored(uid) {
  const { timeZone } = Intl.DateTimeFormat().resolvedOptions();
  const blank = { uid, name: uid, time_zone: timeZone, cameras: [] };
  return draft.file.scenes.find((scene) => scene.uid === uid) ?? blank;
}

async function checked(snapshot) {
  const { scene } = snapshot;
  if (!scene.cameras.length) return { ...snapshot, cameras: [], fault: "" };
  try {
    const { cameras, levels, surfaces } = await send("POST", "api/setup/layout", { scene });
    return { ...snapshot, cameras, levels, surfaces, fault: "" };
  } catch (error) {
    return { ...snapshot, fault: error.status === 422 ? error.detail : "" };
  }
}

async function adopt(uid, frame) {
  draft.saved = await checked({ scene: stored(uid), cameras: [], frame });
  draft.version = draft.file.version;
}

function commit(snapshot) {
  if (!snapshot.typing || snapshot.typing !== draft.now.typing) draft.past.push(draft.now);
  Object.assign(draft, { now: snapshot, future: [] });
}

// Opens the scene, and from then on follows the file, unless that would lose an edit.
export function follow(wanted) {
  return inTurn(async () => {
    const file = await get("api/setup/scenes");
    draft.file = file;
    const named = uidFrom(file.file.replace(/\.\w+$/, ""), []);
    const uid = draft.now?.scene.uid ?? wanted ?? file.scenes[0]?.uid ?? named;
    if (draft.now && same(stored(uid), draft.saved.scene)) draft.version = file.version;
    else if (!isDirty()) {
      await adopt(uid, STILL);
      Object.assign(draft, { now: draft.saved, past: [], future: [] });
    }
    if (inConflict() || !draft.saved.scene.cameras.length) return;
    const back = inverse(draft.saved.frame);
    const paths = await get(`${address(uid)}/paths`);
    const found = paths.map((path) => path.map((point) => apply(back, point)));
    if (!same(found, site.paths)) site.paths = found;
  });
}

// Either way the user's own version stays within reach of undo.
export function resolveConflict(keepMine) {
  return inTurn(async () => {
    await adopt(draft.now.scene.uid, draft.saved.frame);
    if (!keepMine) commit(draft.saved);
  });
}

// `edit` alters a copy of the scene. Changes with the same `typing` in a row are undone together.
export function change(edit, more = {}) {
  return inTurn(async () => {
    const scene = structuredClone(draft.now.scene);
    await edit(scene);
    for (const key of ["regions", "tripwires", "area", "ignore"])
      if (!scene[key]?.length) delete scene[key];
    commit(await checked({ ...draft.now, typing: null, scene, ...more }));
  });
}

export async function moved(scene, { factor: [x, y], shift }) {
  const motion = { turn_deg: (Math.atan2(y, x) * 180) / Math.PI, stretch: Math.hypot(x, y), shift };
  return (await send("POST", "api/setup/move", { scene, ...motion })).scene;
}

export function move(motion, pins = null) {
  return inTurn(async () => {
    const [scene, frame] = [await moved(draft.now.scene, motion), compose(draft.now.frame, motion)];
    commit(await checked({ ...draft.now, typing: null, scene, frame, pins }));
  });
}

// Adds cameras, or gives them a new calibration, and saves. `motion` leads to the draft's frame.
export async function acceptCameras(found, motion = STILL) {
  await change(async (scene) => {
    const { uid, surfaces } = scene;
    const { cameras } = await moved({ uid, units: "m", cameras: found, surfaces }, motion);
    for (const camera of cameras) {
      const known = scene.cameras.find(({ uid }) => uid === camera.uid);
      if (!known) scene.cameras.push(camera);
      else
        for (const key of ["resolution", "stream_resolution", "intrinsics", "extrinsics"])
          known[key] = camera[key];
    }
  });
  await save();
}

export function travel(from, to) {
  return inTurn(() => {
    if (!draft[from].length) return;
    draft[to].push(draft.now);
    draft.now = { ...draft[from].pop(), typing: null };
  });
}

export function save() {
  return inTurn(async () => {
    const { scene } = draft.now;
    try {
      draft.file = await send("PUT", address(scene.uid), { scene, version: draft.version });
    } catch (error) {
      if (error.status === 409) draft.file = await get("api/setup/scenes");
      throw error;
    }
    draft.now = draft.saved = { ...draft.now, typing: null, scene: stored(scene.uid) };
    draft.version = draft.file.version;
  });
}
