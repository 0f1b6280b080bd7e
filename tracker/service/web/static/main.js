// Holds the page's state, and joins updates and the user's choices to the drawing.

import { clear } from "./canvas.js";
import { follow, get } from "./connection.js";
import { Crowd } from "./crowd.js";
import { drawCameraView } from "./draw-camera.js";
import { drawLabels } from "./draw-labels.js";
import { drawPlan } from "./draw-plan.js";
import { drawTracks } from "./draw-tracks.js";
import { HeatMap } from "./heat.js";
import { loadPlan } from "./layout.js";
import { $, showBanner, showPanel, showScenes, showState } from "./panel.js";
import { watchTheme } from "./theme.js";
import { Viewport } from "./viewport.js";

const PICK_PIXELS = 18;
const MAX_HEAT_STEP_S = 2; // a longer gap is a pause, not time that people spent where they now are

const address = new URLSearchParams(location.search);
export const state = {
  scene: address.get("scene") ?? "",
  camera: address.get("camera") ?? "",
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
};
const stale = { plan: true, camera: true };
let frame = null;

export const view = new Viewport($("#floor"), {
  onChange: () => redraw("plan"),
  onTap: (x, y) => select(pick(x, y)),
});

function redraw(...parts) {
  for (const part of parts) stale[part] = true;
  frame ??= requestAnimationFrame(draw);
}

function draw(now) {
  frame = null;
  if (!state.layout) return;
  if (stale.plan) {
    drawPlan(clear($("#plan")), view, state);
    const metres = view.roundLength(60);
    $("#scale").textContent = `${metres.toLocaleString()} m`;
    $("#scale").style.width = `${metres * view.scale}px`;
  }
  if (stale.camera && state.camera) drawCameraView(clear($("#camera canvas")), state);
  stale.plan = stale.camera = false;
  if (state.crowd.glide(now)) redraw();
  const context = clear($("#floor"));
  if (state.layers.heat) state.heat.draw(context, view, now);
  drawTracks(context, view, state);
  drawLabels(context, view, state);
}

async function receive({ floor, camera }) {
  const rearranged = floor.layout_version !== state.floor?.layout_version;
  if (rearranged) await loadLayout(floor);
  const { crowd } = state;
  const now = performance.now();
  state.floor = floor;
  state.seen = camera?.id === state.camera ? camera : null;
  if (crowd.update(floor.tracks, now) && crowd.elapsed > 0)
    state.heat.add(crowd.tracks, Math.min(crowd.elapsed, MAX_HEAT_STEP_S));
  state.track = crowd.byId.get(state.track?.id) ?? null;
  if (rearranged) selectCamera(state.camera);
  const heard = floor.cameras.some(([, { status }]) => status !== "waiting");
  showState(floor.standby ? "standby" : floor.tracks ? "live" : heard ? "silent" : "waiting");
  showBanner("#problem", floor.problem);
  showScenes(floor.scenes, state.scene);
  showPanel(state);
  redraw("camera");
}

async function loadLayout({ scene, layout_version }) {
  const asked = state.scene;
  const { layout, map, bounds } = await loadPlan(scene, layout_version);
  if (scene !== state.layout?.id) view.atHome = true;
  if (scene !== state.layout?.id || `${bounds}` !== `${view.home}`) {
    Object.assign(state, { crowd: new Crowd(), heat: new HeatMap(bounds) });
  }
  if (state.scene === asked) state.scene = scene;
  Object.assign(state, { layout, map });
  document.title = `${layout.name} · floortrack`;
  $("#other-view").href = `?${new URLSearchParams({ view: "history", scene })}`;
  view.setHome(bounds);
}

// The camera or track nearest to a point on the screen, if any is near.
function pick(x, y) {
  const candidates = [
    ...(state.layout?.cameras ?? []).map(({ id, position }) => [position, { camera: id }]),
    ...state.crowd.tracks.map((track) => [track.shown, { track }]),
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
  if (choice?.camera) return selectCamera(choice.camera === state.camera ? "" : choice.camera);
  state.track = choice?.track ?? null;
  showPanel(state);
  redraw();
}

async function selectCamera(wanted) {
  const { scene, layout } = state;
  const camera = layout.cameras.some(({ id }) => id === wanted) ? wanted : "";
  Object.assign(state, { camera, backdrop: null, seen: null });
  history.replaceState(null, "", `?${new URLSearchParams(camera ? { scene, camera } : { scene })}`);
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
  addEventListener("keydown", ({ key }) => key === "Escape" && state.camera && selectCamera(""));
  $("#floor").addEventListener("pointermove", ({ target, offsetX, offsetY }) =>
    target.classList.toggle("pointing", !!pick(offsetX, offsetY)),
  );
  $("#scenes").addEventListener("change", ({ target }) =>
    Object.assign(state, { scene: target.value, camera: "" }),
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
watchTheme($("#theme"), () => redraw("plan", "camera"));
listen();
follow(
  () => ({ scene: state.scene, camera: state.camera }),
  receive,
  () => showState("disconnected"),
);
