// Calibrating one camera from matching points in its picture and on the plan.

import { caption, stroke, trace } from "./canvas.js";
import { send } from "./connection.js";
import { levelIn } from "./levels.js";
import { $, sentence, setText, showRows } from "./panel.js";
import { acceptCameras, draft } from "./setup-draft.js";
import { go, heard, on, refresh, site } from "./setup-site.js";
import { drawHandle, picture, showPrompt } from "./setup-stage.js";
import { colours } from "./theme.js";

const FEWEST = 4;
const works = new Map(); // by camera, so that leaving the step loses no click
let dragged = null; // the pairs, while a mark is held

function work() {
  if (!works.has(site.camera)) works.set(site.camera, { pairs: [], past: [], future: [] });
  return works.get(site.camera);
}

const sideOf = (pane) => (pane === picture ? "pixel" : "point");
const isWhole = ({ pixel, point }) => !!pixel && !!point;
const withMark = (index, side, place) =>
  Object.assign([...work().pairs], { [index]: { ...work().pairs[index], [side]: place } });
const markAt = (pane, at) =>
  work().pairs.findIndex((pair) => pair[sideOf(pane)] && pane.near(pair[sideOf(pane)], at));

function commit(pairs) {
  const own = work();
  own.past.push(own.pairs);
  Object.assign(own, { pairs, future: [] });
  if (pairs.every(isWhole)) solve(own);
}

// One request at a time, since one with a wrong pair can take seconds. Clicks meanwhile add up.
async function solve(own) {
  own.stale = true;
  if (own.busy) return;
  const path = `api/setup/cameras/${encodeURIComponent(site.camera)}/points`;
  for (own.busy = true; own.stale; refresh()) {
    const pairs = own.pairs.filter(isWhole);
    const question = { pairs, solve_lens: $("#solve-lens input").checked };
    const outcome = { fit: null, errors: null, refusal: "" };
    own.stale = false;
    try {
      if (pairs.length >= FEWEST) outcome.fit = await send("POST", path, question);
      outcome.errors = new Map(pairs.map((pair, i) => [pair, outcome.fit?.pairs[i]]));
    } catch (error) {
      outcome.refusal = error.detail ?? "The service does not answer.";
    }
    Object.assign(own, outcome);
  }
  own.busy = false;
}

function summary({ pairs, fit, refusal, busy }) {
  if (busy) return ["Calculating…", "muted"];
  if (refusal)
    return [sentence(refusal.replace("give --model fisheye", "tick Fisheye under Cameras")), "bad"];
  if (!fit) return [`${pairs.filter(isWhole).length} of at least ${FEWEST} pairs.`, "muted"];
  const used = fit.pairs.filter((pair) => pair.used);
  const rms = (key) => Math.hypot(...used.map((pair) => pair[key])) / Math.sqrt(used.length);
  const height = fit.camera.extrinsics.translation[2].toFixed(2);
  const error = `Error ${rms("error_px").toFixed(1)} px, or ${Math.round(100 * rms("error_m"))} cm on the floor.`;
  const few = used.length < 6 ? " With under six pairs a wrong one can go unnoticed." : "";
  const grid = `The camera is ${height} m up. The ${fit.grid_m} m grid should lie flat on the floor.`;
  return [`${error} ${grid}${few}`, few || rms("error_m") > 0.2 ? "warn" : "good"];
}

export const pointsStep = {
  panes: () => ["picture", "stage"],
  cursor: (pane, at) => (markAt(pane, at) < 0 ? "crosshair" : "move"),
  history: () => work(),
  marks: () => work().pairs.flatMap(({ point }) => (point ? [point] : [])),

  travel(from, to) {
    const own = work();
    if (!own[from].length) return;
    own[to].push(own.pairs);
    own.pairs = own[from].pop();
    solve(own);
  },

  tap(pane, at) {
    const { pairs } = work();
    const open = pairs.findIndex((pair) => !isWhole(pair));
    commit(withMark(open < 0 ? pairs.length : open, sideOf(pane), pane.toWorld(at)));
  },

  grab(pane, at) {
    const index = markAt(pane, at);
    if (index < 0) return null;
    return {
      move: (...to) => (dragged = withMark(index, sideOf(pane), pane.toWorld(to))),
      drop: () => commit(dragged),
      release: () => (dragged = null),
    };
  },

  drawInPicture(context) {
    context.beginPath();
    for (const line of work().fit?.grid ?? [])
      trace(
        context,
        line.map((point) => (point[0] === null ? point : picture.toScreen(point))),
      );
    stroke(context, colours.good, 1, 0.8);
  },

  draw(pane, context) {
    (dragged ?? work().pairs).forEach((pair, i) => {
      if (!pair[sideOf(pane)]) return;
      const [x, y] = pane.toScreen(pair[sideOf(pane)]);
      const colour = work().errors?.get(pair)?.used === false ? colours.bad : colours.accent;
      drawHandle(context, [x, y], colour, { radius: 4.5, solid: true });
      caption(context, i + 1, x, y - 14, colour);
    });
  },

  show() {
    const { pairs, fit, errors, busy } = work();
    const open = pairs.find((pair) => !isWhole(pair));
    showPrompt(
      open && `Now click the same spot ${open.pixel ? "on the plan" : "in the picture"}.`,
      false,
      false,
    );
    const [text, tone] = summary(work());
    setText($("#fit-summary"), text);
    $("#fit-summary").dataset.tone = tone;
    $("#accept-points").disabled = !fit || busy;
    $("#solve-lens").hidden = !heard(site.camera)?.scene;
    showRows("#pairs", "#button-row", [...pairs.entries()], (row, [index, pair]) => {
      const { used = true, error_px, error_m } = errors?.get(pair) ?? {};
      Object.assign(row.dataset, {
        index,
        tone: !used ? "bad" : error_px == null ? "muted" : "good",
      });
      const size =
        error_px == null ? "" : `${error_px.toFixed(1)} px · ${Math.round(100 * error_m)} cm`;
      return [`Pair ${index + 1}`, used ? size : `Left out: ${size || "out of sight"}`, "Remove"];
    });
  },
};

on("#pairs", "click", ({ target }) => {
  const row = target.closest(".row");
  if (row) commit(work().pairs.toSpliced(row.dataset.index, 1));
});
on("#solve-lens input", "change", () => solve(work()));
on("#accept-points", "click", async () => {
  const camera = structuredClone(work().fit.camera);
  camera.extrinsics.translation[2] += levelIn(draft.now, site.level).height; // the points are on it
  await acceptCameras([camera]);
  go("calibrate");
});
