// Holds the page's state, and joins updates and the user's choices to the drawing.

import { clear } from "./canvas.js";
import { follow, get } from "./connection.js";
import { Crowd } from "./crowd.js";
import { drawCameraView } from "./draw-camera.js";
import { drawLabels } from "./draw-labels.js";
import { drawPlan } from "./draw-plan.js";
import { drawTracks } from "./draw-tracks.js";
import { linkViews, showStatus, startHeader } from "./header.js";
import { HeatMap } from "./heat.js";
import { loadPlan } from "./layout.js";
import { camerasOn, layoutOn, levelIn, thoseOn } from "./levels.js";
import { onLevelChosen, showLevels } from "./level-switch.js";
import { $, showNotice, showPanel, showScale, showScenes } from "./panel.js";
import { watchTheme } from "./theme.js";
import { Viewport } from "./viewport.js";

const PICK_PIXELS = 18;
const ADDRESS_MS = 300; // browsers limit how often an address may change
const MAX_HEAT_STEP_S = 2; // a longer gap is a pause, not time that people spent where they now are
const UNREADABLE_PLAN = {
  title: "Plan not shown",
  detail: "the scene's map could not be loaded as a picture",
};

const address = new URLSearchParams(location.search);
export const state = {
  scene: address.get("scene") ?? "",
  camera: address.get("camera") ?? "",
  level: address.get("level") ?? "",
  layers: {
    ids: true,
    trails: true,
    uncertainty: true,
    coverage: true,
    heat: false,
    ...JSON.parse(localStorage.floortrackLayers ?? "{}"),
  },
  layout: null, // what stays still, with its `map` image and the camera's `backdrop`
  floor: null, // the newest update
  seen: null, // its part for the selected camera
  crowd: new Crowd(),
  track: null, // the selected one
  lost: false, // the picture is the last that there was
};
const stale = { plan: true, camera: true };
let [frame, addressing] = [null, null];

export const view = new Viewport($("#floor"), {
  onChange: () => {
    redraw("plan");
    clearTimeout(addressing);
    addressing = setTimeout(writeAddress, ADDRESS_MS);
  },
  onTap: (x, y) => select(pick(x, y)),
});

view.place = address.get("at") ?? "";

function writeAddress() {
  const { scene, level, camera } = state;
  const parts = Object.entries({ scene, level, camera, at: view.place });
  history.replaceState(null, "", `?${new URLSearchParams(parts.filter(([, value]) => value))}`);
}

function redraw(...parts) {
  for (const part of parts) stale[part] = true;
  frame ??= requestAnimationFrame(draw);
}

function draw(now) {
  frame = null;
  if (!state.layout) return;
  const shown = onLevel();
  showLevels(state.layout, state.level, state.floor?.tracks && state.crowd.tracks);
  if (stale.plan) {
    drawPlan(clear($("#plan")), view, shown);
    showScale(view);
  }
  if (stale.camera && state.camera) drawCameraView(clear($("#camera canvas")), state);
  stale.plan = stale.camera = false;
  if (state.crowd.glide(now)) redraw();
  const context = clear($("#floor"));
  if (state.layers.heat) heatOf(state.level).draw(context, view, now);
  drawTracks(context, view, shown);
  drawLabels(context, view, shown);
}

// The state with only what is on the level that is shown.
function onLevel() {
  const { layout, level, crowd } = state;
  const tracks = thoseOn(level, crowd.tracks);
  return { ...state, layout: layoutOn(layout, level), crowd: { tracks } };
}

function heatOf(level) {
  if (!state.heat.has(level)) state.heat.set(level, new HeatMap(view.home));
  return state.heat.get(level);
}

function setLevel(level) {
  if (level === state.level) return;
  state.level = level;
  writeAddress();
  redraw("plan");
}

// Without an update, or with one that lacks the scene, the last picture stays and is greyed.
function freeze(update) {
  showNotice(...(showStatus(update) ?? []));
  if (update) showScenes(update.scenes, state.scene);
  state.lost = true;
  if (state.floor) showPanel(state);
}

async function receive(update) {
  const { floor, camera } = update;
  if (!floor) return freeze(update);
  const rearranged = floor.layout_version !== state.floor?.layout_version;
  if (rearranged) await loadLayout(floor);
  const { crowd } = state;
  const now = performance.now();
  Object.assign(state, { floor, lost: false });
  state.seen = camera?.id === state.camera ? camera : null;
  if (crowd.update(floor.tracks, now) && crowd.elapsed > 0)
    for (const [level, tracks] of Map.groupBy(crowd.tracks, (track) => track.level))
      heatOf(level).add(tracks, Math.min(crowd.elapsed, MAX_HEAT_STEP_S));
  state.track = crowd.byId.get(state.track?.id) ?? null;
  setLevel(levelIn(state.layout, state.track?.level ?? state.level).id);
  if (rearranged) selectCamera(state.camera);
  const unseen = state.layout.map_scale && !state.map ? [UNREADABLE_PLAN] : [];
  showNotice(...(showStatus({ ...update, problems: [...update.problems, ...unseen] }) ?? []));
  showScenes(update.scenes, state.scene);
  showPanel(state);
  redraw("camera");
}

async function loadLayout({ scene, layout_version }) {
  const asked = state.scene;
  const { layout, map, bounds } = await loadPlan(scene, layout_version);
  if (state.layout && scene !== state.layout.id) view.atHome = true;
  if (scene !== state.layout?.id || `${bounds}` !== `${view.home}`) {
    Object.assign(state, { crowd: new Crowd(), heat: new Map() });
  }
  if (state.scene === asked) state.scene = scene;
  Object.assign(state, { layout, map });
  document.title = `${layout.name} · floortrack`;
  linkViews(scene);
  view.setHome(bounds);
}

// The camera or track nearest to a point on the screen, if any is near.
function pick(x, y) {
  if (!state.layout) return null;
  const { layout, crowd } = onLevel();
  const candidates = [
    ...camerasOn(layout, state.camera).map(({ id, position }) => [position, { camera: id }]),
    ...crowd.tracks.map((track) => [track.shown, { track }]),
  ];
  let [nearest, found] = [PICK_PIXELS, null];
  for (const [point, choice] of candidates) {
    const distance = Math.hypot(view.x(point[0]) - x, view.y(point[1]) - y);
    if (distance < nearest) [nearest, found] = [distance, choice];
  }
  return found;
}

function select(choice) {
  if (!state.layout) return;
  if (choice?.camera) {
    const seen = Object.keys(state.layout.cameras.find(({ id }) => id === choice.camera).levels);
    if (seen.length && !seen.includes(state.level)) chooseLevel(seen[0]);
    return selectCamera(choice.camera === state.camera ? "" : choice.camera);
  }
  state.track = choice?.track ?? null;
  setLevel(state.track?.level ?? state.level);
  showPanel(state);
  redraw();
}

// The view follows a selected track from level to level, so choosing another lets go of it.
function chooseLevel(level) {
  if (level !== state.level) select(null);
  setLevel(level);
}

// In order of ID, which stays put while the tracks move. The view follows if it has to.
function selectNext(step) {
  const tracks = state.crowd.tracks.toSorted((a, b) => (a.id < b.id ? -1 : 1));
  const index = state.track ? tracks.indexOf(state.track) + step : Math.min(step, 0);
  const track = tracks.at(index % tracks.length);
  select({ track });
  if (!track) return;
  const [x, y] = view.toScreen(track.shown);
  if (x < 0 || y < 0 || x > view.width || y > view.height)
    view.pan(view.width / 2 - x, view.height / 2 - y);
}

function onKey({ key, target, ctrlKey, metaKey, altKey }) {
  if (ctrlKey || metaKey || altKey || target.matches("select")) return;
  if (key === "n" || key === "p") selectNext(key === "n" ? 1 : -1);
  else if (key === "Escape" && state.camera) selectCamera("");
  else if (key === "Escape") select(null);
}

async function selectCamera(wanted) {
  const { scene, layout } = state;
  const camera = layout.cameras.some(({ id }) => id === wanted) ? wanted : "";
  Object.assign(state, { camera, backdrop: null, seen: null });
  writeAddress();
  showPanel(state);
  redraw("plan", "camera");
  if (!camera) return;
  $("#camera").scrollIntoView({ block: "nearest" });
  const backdrop = await get("view/backdrop", { scene, camera }).catch(() => null);
  if (state.camera === camera && state.layout === layout) state.backdrop = backdrop;
}

function listen() {
  const onClick = (selector, action) => $(selector).addEventListener("click", action);
  onClick("#zoom-in", () => view.zoom(1.5));
  onClick("#zoom-out", () => view.zoom(1 / 1.5));
  onClick("#fit", () => view.fit());
  onClick("#close-camera", () => selectCamera(""));
  onClick(
    "#cameras",
    ({ target }) => target.closest(".row") && select({ camera: target.closest(".row").dataset.id }),
  );
  onLevelChosen(chooseLevel);
  addEventListener("keydown", onKey);
  $("#floor").addEventListener("pointermove", ({ target, offsetX, offsetY }) =>
    target.classList.toggle("pointing", !!pick(offsetX, offsetY)),
  );
  $("#scenes").addEventListener("change", ({ target }) =>
    Object.assign(state, { scene: target.value, camera: "", level: "" }),
  );
  for (const button of $("#layers").children) {
    const { layer } = button.dataset;
    button.setAttribute("aria-pressed", state.layers[layer]);
    button.addEventListener("click", () => {
      state.layers[layer] = !state.layers[layer];
      button.setAttribute("aria-pressed", state.layers[layer]);
      localStorage.floortrackLayers = JSON.stringify(state.layers);
      redraw("plan");
    });
  }
  new ResizeObserver(() => redraw("camera")).observe($("#camera canvas"));
}

if (location.hash) history.replaceState(null, "", location.pathname + location.search); // a token that was not needed
startHeader();
watchTheme($("#theme"), () => redraw("plan", "camera"));
listen();
follow(
  () => ({ scene: state.scene, camera: state.camera }),
  receive,
  () => freeze(null),
);
