// Step 2: calibrating from people who walk about.

import { get, send } from "./connection.js";
import { STILL } from "./motion.js";
import { $, sentence, setText } from "./panel.js";
import { acceptCameras, draft, sinceSaved } from "./setup-draft.js";
import { counted, go, heard, on, site } from "./setup-site.js";
import { ownCameras, showTiles } from "./setup-tiles.js";

const VERDICTS = {
  waiting: ["Watching", "muted"],
  good: ["Good", "good"],
  rough: ["Rough", "warn"],
  alone: ["Alone", "warn"],
  apart: ["Apart", "warn"],
  "left out": ["Not yet", "warn"],
};

let result = null; // of the latest try, with its cameras as they are `drawn`

const into = () => (draft.saved.scene.cameras.length ? draft.now.scene.uid : null);
const unplaced = () => ownCameras().filter(({ scene }) => !scene);

// The service's walk, if it is for this scene and none of its cameras has been placed since.
function currentWalk() {
  const { walk } = site;
  const open = walk?.cameras.length && walk.cameras.every(({ uid }) => !heard(uid)?.scene);
  return open && walk.into === into() ? walk : null;
}

const found = () => (currentWalk() && result?.cameras.length ? result : null);

export async function followWalk() {
  const walk = await get("api/setup/walk");
  if (!walk.tries) result = null;
  else if (walk.tries !== result?.tries) {
    const { cameras, ...rest } = await get("api/setup/walk/result");
    const scene = { uid: "walk", units: "m", cameras };
    const drawn = cameras.length ? (await send("POST", "api/setup/layout", { scene })).cameras : [];
    result = { ...rest, cameras, drawn, tries: walk.tries };
  }
  site.walk = walk;
}

function verdictOf(uid) {
  const verdict = currentWalk()?.cameras.find((camera) => camera.uid === uid);
  if (!verdict) return null;
  const { status, error_m, detail, seconds, coverage } = verdict;
  const [word, tone] = VERDICTS[status];
  const error = error_m === null ? "" : ` · ±${Math.ceil(100 * error_m)} cm`;
  const text = `People seen for ${seconds} s. ${sentence(detail)}`;
  return { words: [word + error, tone, text], coverage };
}

function progressOf({ running, doing, problem, cameras }) {
  if (doing) return `Calculating: ${doing}…`;
  if (problem) return sentence(problem);
  const good = cameras.filter(({ status }) => status === "good").length;
  if (good === cameras.length) return "Every camera is good.";
  if (!running) return "Stopped.";
  return result ? `${good} of ${cameras.length} good. Keep walking…` : "Watching people walk…";
}

function advice() {
  if (!ownCameras().length) return "No camera has been heard yet.";
  if (!unplaced().length) return "Every camera is calibrated.";
  if (unplaced().every(({ needs }) => needs)) return "First say what is asked under each camera.";
  return "Have a few people walk through every camera's view for a minute, above all where views overlap. Green shows where feet have been seen.";
}

export const walkStep = {
  panes: () => (found() ? ["tiles", "stage"] : ["tiles"]),
  isDone: () => draft.now.scene.cameras.length > 0 && !unplaced().length,

  // As saved, since that is the frame of the result.
  preview() {
    result.all ??= [...draft.saved.cameras, ...result.drawn];
    const { all: cameras, paths, tries } = result;
    return { scene: draft.saved.scene, cameras, paths, tries, frame: STILL };
  },

  show() {
    const [walk, ready] = [currentWalk(), unplaced().filter(({ needs }) => !needs).length];
    setText($("#walk-advice"), advice());
    Object.assign($("#start-walk"), { hidden: !!walk || !unplaced().length, disabled: !ready });
    setText($("#start-walk"), `Calibrate ${counted(ready, "camera")}`);
    $("#walk-progress").hidden = $("#restart-walk").hidden = !walk;
    $("#stop-walk").hidden = !walk?.running;
    $("#accept-walk").hidden = !found();
    if (found()) {
      const [placed, all] = [result.cameras.length, walk.cameras.length];
      const which = placed < all ? `${placed} of ${all} cameras` : counted(all, "camera");
      setText($("#accept-walk"), `Accept ${which} and save`);
    }
    if (walk) {
      setText($("#walk-progress p"), progressOf(walk));
      Object.assign($("#walk-progress progress"), { value: walk.done, hidden: !walk.doing });
    }
    showTiles(verdictOf);
  },
};

for (const button of ["#start-walk", "#restart-walk"])
  on(button, "click", async () => {
    site.walk = await send("POST", "api/setup/walk", { into: into() });
    result = null;
  });
on("#stop-walk", "click", () => send("DELETE", "api/setup/walk"));
on("#accept-walk", "click", async () => {
  const [first, { cameras }] = [!into(), await get("api/setup/walk/result")];
  await acceptCameras(cameras, sinceSaved());
  if (first) go("plan");
});
