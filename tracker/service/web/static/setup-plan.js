// Step 3: the floor plan, its scale, and laying the scene over it.

import { polygon, stroke, trace } from "./canvas.js";
import { send } from "./connection.js";
import { STILL, about, apply, compose, distance, fitted, inverse, mean, minus, over, plus } from "./motion.js";
import { $, setText } from "./panel.js";
import { change, draft, move } from "./setup-draft.js";
import { action, on, refresh, refuse, site } from "./setup-site.js";
import { drawHandle, floor, planImage, planScale, showPrompt } from "./setup-stage.js";
import { colours } from "./theme.js";
import { boundsOf } from "./viewport.js";

const MAX_BYTES = 20e6;
const ARM = 26; // pixels from the frame to a handle
const STRETCH = [0.2, 5]; // in one drag

let ends = null; // of the measured length, in pixels of the plan, while it is being measured
let motion = STILL; // of the drag in hand
let box = { paths: null };

const isMeasuring = () => !!planImage() && (!!ends || !draft.now.scene.scale);
const canFit = () => !!planImage() && !isMeasuring() && draft.now.cameras.length > 0;
const onPlan = (pixel) => pixel.map((value) => value / planScale());
const toPixel = (at) => floor.toWorld(at).map((value) => value * planScale());

// The rectangle round the cameras and most of the paths. It turns with them.
function bounds() {
  if (box.paths !== site.paths || box.count !== draft.now.cameras.length) {
    const sorted = [0, 1].map((axis) => Float64Array.from(site.paths.flat(), (p) => p[axis]).sort());
    const most = [0.01, 0.99].map((share) => sorted.map((v) => v[Math.floor(share * v.length)]));
    const back = inverse(draft.now.frame);
    const cameras = draft.now.cameras.map(({ position }) => apply(back, position));
    const points = site.paths.length ? most : draft.now.cameras.map(({ aim }) => apply(back, aim));
    box = { paths: site.paths, count: cameras.length, bounds: boundsOf([...cameras, ...points]) };
  }
  return box.bounds;
}

export function frame() {
  const [x0, y0, x1, y1] = bounds();
  const whole = compose(draft.now.frame, motion);
  const corners = [[x0, y0], [x1, y0], [x1, y1], [x0, y1]].map((point) => apply(whole, point));
  const centre = mean(corners);
  const handle = (...side) => {
    const [base, out] = [mean(side), minus(mean(side), centre)];
    const share = ARM / floor.view.scale / (Math.hypot(...out) || 1);
    return { base, tip: plus(base, out.map((value) => value * share)) };
  };
  const [turn, stretch] = [handle(corners[2], corners[3]), handle(corners[1], corners[2])];
  return { corners, centre, turn, stretch };
}

// What a drag from here would do: the motion for each place of the pointer, and any pins it leaves.
function dragFrom(at) {
  const [{ centre, turn, stretch }, from] = [frame(), floor.toWorld(at)];
  const ratio = (to) => over(minus(to, centre), minus(from, centre));
  const length = (to) => Math.hypot(...ratio(to)) || 1;
  if (floor.near(turn.tip, at))
    return (to) => [about(centre, ratio(to).map((value) => value / length(to)))];
  if (floor.near(stretch.tip, at))
    return (to) => [about(centre, [Math.min(Math.max(length(to), STRETCH[0]), STRETCH[1]), 0])];
  const { cameras, pins: pinned } = draft.now;
  const camera = cameras.find(({ position }) => floor.near(position, at));
  if (camera)
    return (to) => {
      const pins = { ...pinned, [camera.id]: to };
      const held = cameras.filter(({ id }) => Object.hasOwn(pins, id));
      const sources = held.map(({ position }) => position.slice(0, 2));
      return [fitted(sources, held.map(({ id }) => pins[id])), pins];
    };
  const [[x, y], [x0, y0, x1, y1]] = [apply(inverse(draft.now.frame), from), bounds()];
  const inside = x > x0 && x < x1 && y > y0 && y < y1;
  return inside ? (to) => [{ ...STILL, shift: minus(to, from) }] : null;
}

function suggestLength() {
  const length = distance(...ends) / planScale() / $("#length select").value;
  $("#length input").value = draft.now.scene.scale ? +length.toFixed(2) : Math.round(length) || 1;
}

export const planStep = {
  panes: () => ["stage"],
  isDone: () => !!draft.now.scene.map && !!draft.now.scene.scale,
  preview: () => ({ motion }),
  cancel: () => (ends = null),
  cursor: (_, at) => (isMeasuring() ? "crosshair" : canFit() && dragFrom(at) ? "move" : ""),

  tap(_, at) {
    if (!isMeasuring()) return;
    ends = [...(ends?.length === 1 ? ends : []), toPixel(at)];
    if (ends.length === 2) suggestLength();
  },

  grab(_, at) {
    const end = ends?.findIndex((pixel) => floor.near(onPlan(pixel), at)) ?? -1;
    if (end >= 0) return { move: (...to) => (ends[end] = toPixel(to)) };
    const drag = canFit() && motion === STILL && dragFrom(at);
    if (!drag) return null;
    let pins;
    return {
      move: (...to) => ([motion, pins] = drag(floor.toWorld(to))),
      drop: action(() => move(motion, pins)),
      release: () => ((motion = STILL), refresh()),
    };
  },

  draw(_, context) {
    const line = (points, colour) => {
      context.beginPath();
      trace(context, points);
      stroke(context, colour, 2);
    };
    if (isMeasuring()) {
      const points = (ends ?? []).map((pixel) => floor.toScreen(onPlan(pixel)));
      line(points.length === 1 && floor.pointer ? [...points, floor.pointer] : points, colours.wire);
      for (const point of points) drawHandle(context, point, colours.wire);
    }
    if (!canFit()) return;
    const { corners, turn, stretch } = frame();
    polygon(context, corners.map(floor.toScreen));
    context.setLineDash([6, 5]);
    stroke(context, colours.accent, 1.25, 0.8);
    context.setLineDash([]);
    for (const handle of [turn, stretch]) {
      const [base, tip] = [handle.base, handle.tip].map(floor.toScreen);
      line([base, tip], colours.accent);
      drawHandle(context, tip, colours.accent, { radius: 8, square: handle === stretch });
    }
    for (const pin of Object.values(draft.now.pins ?? {}))
      drawHandle(context, floor.toScreen(pin), colours.good, { radius: 4, solid: true });
  },

  show() {
    const [{ scene, cameras }, image] = [draft.now, planImage()];
    setText($("#upload-label span"), scene.map ? "Replace…" : "Upload a plan…");
    $("#upload-label").classList.toggle("primary", !scene.map);
    $("#remove-plan").hidden = !scene.map;
    $("#scaling").hidden = !image;
    $("#fitting").hidden = !canFit();
    if (!image) return showPrompt(null);
    const [measuring, measured] = [isMeasuring(), ends?.length === 2];
    const size = onPlan([image.naturalWidth, image.naturalHeight]).map((side) => side.toFixed(1));
    const ask = measured
      ? "How long is that in reality?"
      : "Click both ends of something long whose length you know, such as a wall.";
    setText($("#scaling p"), measuring ? ask : `The plan is ${size.join(" × ")} m.`);
    showPrompt(measuring && !measured && "Click both ends of a known length.", false, !!scene.scale);
    $("#length").hidden = !measured;
    $("#measure").hidden = measuring;
    const heights = cameras.map(({ position }) => position[2]);
    const range = new Set([Math.min(...heights), Math.max(...heights)].map((z) => z.toFixed(1)));
    setText($("#heights"), `As a check: this puts the cameras ${[...range].join(" to ")} m up.`);
  },
};

on("#upload", "change", async ({ target }) => {
  const [file] = target.files;
  target.value = "";
  if (file.size > MAX_BYTES) return refuse("That plan is over the limit of 20 MB.");
  const { map, resolution } = await send("POST", "api/setup/plans", file);
  const [x0, y0, x1, y1] = draft.now.cameras.length ? bounds() : [0, 0, 20, 20];
  const guessedScale = Math.max(...resolution) / Math.max(x1 - x0, y1 - y0, 5);
  ends = null;
  await change((scene) => Object.assign(scene, { map, scale: undefined }), { guessedScale });
});
on("#remove-plan", "click", () =>
  change((scene) => Object.assign(scene, { map: undefined, scale: undefined })),
);
on("#measure", "click", () => (ends = []));
on("#length", "click", ({ target: { dataset } }) => {
  const input = $("#length input");
  if (dataset.by) input.value = Math.max(Math.round(input.value) + +dataset.by, 1);
});
on("#length", "submit", async (event) => {
  event.preventDefault();
  if (distance(...ends) < 10) return refuse("Those two points are too close together to measure by.");
  const scale = distance(...ends) / ($("#length input").value * $("#length select").value);
  await change((scene) => (scene.scale = scale));
  ends = null;
});
on("#quarter-turn", "click", () => move(about(frame().centre, [0, 1])));
