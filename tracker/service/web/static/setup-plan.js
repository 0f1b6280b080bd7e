// Step 3: the floor plan, its scale, and laying the scene over it.

import { caption, fill, stroke, trace } from "./canvas.js";
import { send } from "./connection.js";
import {
  STILL,
  about,
  apply,
  distance,
  fitted,
  inverse,
  mean,
  minus,
  over,
  plus,
} from "./motion.js";
import { $, setText } from "./panel.js";
import { change, draft, move } from "./setup-draft.js";
import { action, on, refresh, refuse, site } from "./setup-site.js";
import { drawHandle, floor, planImage, planScale, showPrompt } from "./setup-stage.js";
import { colours } from "./theme.js";

const MAX_BYTES = 20e6;
const STRETCH = [0.2, 5]; // in one drag

let ends = null; // of the measured length, in pixels of the plan, while it is being measured
let motion = STILL; // of the drag in hand
let cloud = { paths: null };

const isMeasuring = () => !!planImage() && (!!ends || !draft.now.scene.scale);
const canFit = () => !!planImage() && !isMeasuring() && draft.now.cameras.length > 0;
const onPlan = (pixel) => pixel.map((value) => value / planScale());
const toPixel = (at) => floor.toWorld(at).map((value) => value * planScale());

// The middle of the paths and cameras, and how far they typically lie from it, in the first frame.
function spread() {
  const { cameras, frame } = draft.now;
  if (cloud.paths !== site.paths || cloud.count !== cameras.length) {
    const watched = cameras.flatMap(({ position, aim }) => [position, aim]);
    const points = [...site.paths.flat(), ...watched.map((point) => apply(inverse(frame), point))];
    const middle = mean(points);
    const [size] = mean(points.map((point) => [distance(point, middle), 0]));
    cloud = { paths: site.paths, count: cameras.length, middle, size };
  }
  return cloud;
}

// The ring by which the scene is held, with its two handles. It is never too large to reach.
export function frame() {
  const [{ middle, size }, { view }, own] = [spread(), floor, draft.now.frame];
  const pixels = 1.3 * size * Math.hypot(...own.factor) * view.scale;
  const radius =
    Math.max(Math.min(pixels, 0.36 * Math.min(view.width, view.height)), 50) / view.scale;
  const at = (offset) => apply(motion, plus(apply(own, middle), offset));
  return { centre: at([0, 0]), turn: at([0, radius]), stretch: at([radius, 0]) };
}

// What a drag from here would do: the motion for each place of the pointer, and any pins it leaves.
function dragFrom(at) {
  const [{ centre, turn, stretch }, from] = [frame(), floor.toWorld(at)];
  const ratio = (to) => over(minus(to, centre), minus(from, centre));
  const length = (to) => Math.hypot(...ratio(to)) || 1;
  if (floor.near(turn, at))
    return (to) => [
      about(
        centre,
        ratio(to).map((value) => value / length(to)),
      ),
    ];
  if (floor.near(stretch, at))
    return (to) => [about(centre, [Math.min(Math.max(length(to), STRETCH[0]), STRETCH[1]), 0])];
  const { cameras, pins: pinned } = draft.now;
  const camera = cameras.find(({ position }) => floor.near(position, at));
  if (camera)
    return (to) => {
      const pins = { ...pinned, [camera.id]: to };
      const held = cameras.filter(({ id }) => Object.hasOwn(pins, id));
      const sources = held.map(({ position }) => position.slice(0, 2));
      return [
        fitted(
          sources,
          held.map(({ id }) => pins[id]),
        ),
        pins,
      ];
    };
  const inside = distance(from, centre) < distance(turn, centre);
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
  marks: () => (canFit() ? [frame().turn, frame().stretch] : []),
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
    if (isMeasuring()) {
      const points = (ends ?? []).map((pixel) => floor.toScreen(onPlan(pixel)));
      context.beginPath();
      trace(context, points.length === 1 && floor.pointer ? [...points, floor.pointer] : points);
      stroke(context, colours.wire, 2);
      for (const point of points) drawHandle(context, point, colours.wire);
    }
    if (!canFit()) return;
    const [centre, turn, stretch] = Object.values(frame()).map(floor.toScreen);
    context.beginPath();
    context.arc(...centre, distance(centre, turn), 0, 2 * Math.PI);
    fill(context, colours.accent, 0.05);
    context.setLineDash([6, 5]);
    stroke(context, colours.accent, 1.5, 0.9);
    context.setLineDash([]);
    for (const [handle, word] of [
      [turn, "Turn"],
      [stretch, "Stretch"],
    ]) {
      drawHandle(context, handle, colours.accent, {
        radius: 9,
        square: handle === stretch,
        solid: true,
      });
      caption(context, word, handle[0], handle[1] - 19, colours.accent);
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
    showPrompt(
      measuring && !measured && "Click both ends of a known length.",
      false,
      !!scene.scale,
    );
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
  const across = draft.now.cameras.length ? 4.5 * spread().size : 20;
  const guessedScale = Math.max(...resolution) / Math.max(across, 5);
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
  if (distance(...ends) < 10)
    return refuse("Those two points are too close together to measure by.");
  const scale = distance(...ends) / ($("#length input").value * $("#length select").value);
  await change((scene) => (scene.scale = scale));
  ends = null;
});
on("#quarter-turn", "click", () => move(about(frame().centre, [0, 1])));
