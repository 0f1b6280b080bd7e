// The set-up page: its steps, its toolbar, and its conversation with the service.

import { follow as followFeed, get } from "./connection.js";
import { linkViews, showStatus, startHeader } from "./header.js";
import { apply } from "./motion.js";
import { $, sentence, setText, showBanner, showScenes } from "./panel.js";
import { camerasStep } from "./setup-cameras.js";
import {
  draft,
  follow,
  inConflict,
  isDirty,
  resolveConflict,
  save,
  sinceSaved,
  travel,
  uidFrom,
} from "./setup-draft.js";
import { planStep } from "./setup-plan.js";
import { pointsStep } from "./setup-points.js";
import { action, go, on, onRefresh, refresh, site } from "./setup-site.js";
import { drawPanes, showPrompt } from "./setup-stage.js";
import { followWalk, walkStep } from "./setup-walk.js";
import { zonesStep } from "./setup-zones.js";
import { watchTheme } from "./theme.js";

const STEPS = {
  cameras: camerasStep,
  calibrate: walkStep,
  points: pointsStep,
  plan: planStep,
  zones: zonesStep,
};
const NEW_SCENE = "/"; // which no uid can be
const BOXES_MS = 200;
const FILE_MS = 2000;

const address = new URLSearchParams(location.search);
let refusal = ""; // why the scene file cannot be had
let shownStep = "";

const step = () => STEPS[site.step];
const canSave = () => isDirty() && !draft.now.fault && draft.now.scene.cameras.length > 0;

function show() {
  const lock = refusal || draft.file?.locked;
  showBanner("#locked", lock);
  document.body.toggleAttribute("data-locked", !!lock);
  for (const part of ["main", "aside", "#toolbar"]) $(part).inert = !!lock || !draft.now;
  if (!draft.now || !site.step) return;
  if (site.step !== shownStep) enterStep();
  showHeader();
  showToolbar();
  for (const pane of ["tiles", "picture", "stage"])
    $(`#${pane}`).hidden = !step().panes().includes(pane);
  showBanner("#toast", sentence(site.refusal || draft.now.fault));
  step().show();
  drawPanes(step());
}

function enterStep() {
  const { camera } = site;
  STEPS[shownStep]?.cancel?.();
  site.camera = camera;
  document.body.dataset.step = shownStep = site.step;
  for (const panel of $("aside").children) panel.hidden = panel.dataset.step !== site.step;
  $("#layers").hidden = true;
  showPrompt(null);
  const place = { view: "setup", scene: draft.now.scene.uid, step: tabOf(site.step) };
  history.replaceState(null, "", `?${new URLSearchParams(place)}`);
  linkViews(place.scene);
}

const tabOf = (name) => (name === "points" ? "calibrate" : name);

function showHeader() {
  const { uid, name } = draft.now.scene;
  const scenes = new Map(draft.file.scenes.map((scene) => [scene.uid, scene.name]));
  if (draft.saved.scene.cameras.length) scenes.set(NEW_SCENE, "New scene…");
  showScenes([...scenes.set(uid, name || uid)], uid);
}

function showToolbar() {
  for (const button of $("#steps").children) {
    button.setAttribute("aria-pressed", button.dataset.step === tabOf(site.step));
    button.dataset.done = STEPS[button.dataset.step].isDone();
  }
  const { past, future } = step().history?.() || draft;
  $("#undo").disabled = !past.length;
  $("#redo").disabled = !future.length;
  $("#save").disabled = !canSave() || inConflict();
  $("#conflict").hidden = !inConflict() || !isDirty();
  const kept = draft.saved.scene.cameras.length
    ? `Saved in ${draft.file.file}`
    : "Nothing saved yet";
  const waiting = draft.now.scene.cameras.length
    ? "Unsaved changes"
    : "Saving needs a calibrated camera";
  setText($("#saved"), isDirty() ? waiting : kept);
}

function undo(from = "past", to = "future") {
  return step().history?.() ? step().travel(from, to) : travel(from, to);
}

const redo = () => undo("future", "past");

function onKey(event) {
  if (!draft.now || $("main").inert) return;
  const [key, typing] = [event.key?.toLowerCase(), event.target.matches("input, select")];
  const task =
    event.ctrlKey || event.metaKey
      ? { s: () => canSave() && save(), z: !typing && (event.shiftKey ? redo : () => undo()) }[key]
      : !typing && { escape: step().cancel, delete: step().remove, backspace: step().remove }[key];
  if (!task) return;
  event.preventDefault();
  action(task)();
}

function listen() {
  on(
    "#steps",
    "click",
    ({ target }) => target.closest("button") && go(target.closest("button").dataset.step),
  );
  for (const button of document.querySelectorAll("[data-go]"))
    button.addEventListener("click", () => go(button.dataset.go));
  on("#undo", "click", () => undo());
  on("#redo", "click", redo);
  on("#save", "click", save);
  on("#finish", "click", () => step().finish());
  on("#cancel", "click", () => step().cancel());
  on("#take-theirs", "click", () => resolveConflict(false));
  on("#keep-mine", "click", () => resolveConflict(true));
  on("#scenes", "change", ({ target: { value } }) => {
    const taken = draft.file.scenes.map(({ uid }) => uid);
    const scene = value === NEW_SCENE ? uidFrom("scene", taken) : value;
    location.search = new URLSearchParams({ view: "setup", scene });
  });
  addEventListener("keydown", onKey);
  addEventListener("beforeunload", (event) => isDirty() && event.preventDefault());
  new ResizeObserver(refresh).observe($("main"));
}

async function repeat(task, pause) {
  for (;;) {
    await task().catch(console.warn);
    refresh();
    await new Promise((resolve) => setTimeout(resolve, pause()));
    await new Promise(requestAnimationFrame);
  }
}

async function followFile() {
  try {
    await follow(address.get("scene"));
    refusal = "";
  } catch (error) {
    if (error.status === 403 || error.status === 409) refusal = error.detail;
    throw error;
  }
  const { scene } = draft.saved;
  const [asked, calibrated] = [tabOf(address.get("step")), scene.cameras.length > 0];
  if (!site.step) go(Object.hasOwn(STEPS, asked) ? asked : calibrated ? "zones" : "cameras");
  if (!site.floor) return;
  const path = `api/scenes/${encodeURIComponent(scene.uid)}`;
  [site.offers, site.proposals] = await Promise.all([
    get(`${path}/mask-offers`),
    get(`${path}/proposals`),
  ]);
}

async function followCameras() {
  if (!draft.now || refusal) return;
  site.hearing = await get("api/setup/cameras");
  if (site.step === "calibrate") await followWalk();
}

// Tracks are in the frame of the saved scene, from which the draft may have been moved.
function receive(update) {
  if (!draft.now) return showStatus({ ...update, floor: null }, "setup");
  const { floor } = update;
  showStatus(update, floor ? undefined : "setup");
  site.floor = floor;
  if (floor?.tracks) {
    const [{ x, y, heading }, motion] = [floor.tracks.hundredths, sinceSaved()];
    const turn = 100 * Math.atan2(motion.factor[1], motion.factor[0]);
    x.forEach((_, i) => {
      [x[i], y[i]] = apply(motion, [x[i] / 100, y[i] / 100]).map((metres) => 100 * metres);
      heading[i] += turn;
    });
  }
  site.crowd.update(floor?.tracks ?? null, performance.now());
  refresh();
}

startHeader();
watchTheme($("#theme"), refresh);
onRefresh(show);
listen();
repeat(followFile, () => FILE_MS);
repeat(followCameras, () =>
  draft.now && $("#tiles").hidden && $("#picture").hidden ? FILE_MS / 2 : BOXES_MS,
);
followFeed(
  () => ({ scene: draft.now?.scene.uid ?? "" }),
  receive,
  () => showStatus(null),
);
