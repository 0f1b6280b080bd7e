// The two panes on which things are drawn and dragged: the floor, and one camera's picture.
//
// A step may have `preview()`, which stands in for parts of what the floor shows, and `marks()`,
// the places of its handles there. For each pane it may have
// `draw(pane, context)`, `tap(pane, at)`, `grab(pane, at)` and `cursor(pane, at)`.

import { clear, fill, polygon, stroke, trace } from "./canvas.js";
import { drawLabels } from "./draw-labels.js";
import { drawPlan, floorOutline } from "./draw-plan.js";
import { drawTracks } from "./draw-tracks.js";
import { extent, loadImage } from "./layout.js";
import { layoutOn, levelIn, thoseOn } from "./levels.js";
import { onLevelChosen, showLevels } from "./level-switch.js";
import { STILL, apply, compose, distance, times } from "./motion.js";
import { $, setText, showScale } from "./panel.js";
import { draft, liveCounts } from "./setup-draft.js";
import { heard, on, refresh, refuse, site } from "./setup-site.js";
import { colours } from "./theme.js";
import { Viewport, boundsOf } from "./viewport.js";

const REACH = matchMedia("(pointer: coarse)").matches ? 22 : 11; // pixels from a handle

let step = {};
let plan = { name: undefined, image: null };
let drawn = []; // what the still layer shows
let homed = null; // what the floor's view was last fitted to
let pictured = "";
const stills = new Map();

function makePane(canvas, up, margins) {
  const handlers = {
    onChange: refresh,
    onTap: (...at) => (step.tap?.(pane, at), refresh()),
    onGrab: (...at) => step.grab?.(pane, at),
  };
  const view = new Viewport(canvas, handlers, margins);
  const pane = {
    view,
    toScreen: ([x, y]) => view.toScreen([x, up * y]),
    toWorld: (at) => view.toWorld(...at).map((value, i) => +(i ? up * value : value).toFixed(3)),
    near: (point, at) => distance(pane.toScreen(point), at) < REACH,
    pointer: null,
  };
  canvas.addEventListener("pointermove", ({ offsetX, offsetY }) => {
    pane.pointer = [offsetX, offsetY];
    canvas.style.cursor = step.cursor?.(pane, pane.pointer) ?? "";
    refresh();
  });
  canvas.addEventListener("pointerleave", () => ((pane.pointer = null), refresh()));
  return pane;
}

export const floor = makePane($("#floor"), 1);
export const picture = makePane($("#picture canvas"), -1, [12, 56, 12]);

export const planImage = () => plan.image;
export const planScale = () => draft.now.scene.scale ?? draft.now.guessedScale ?? 100;

export function showPrompt(text, canFinish = false, canCancel = true) {
  $("#prompt").hidden = !text;
  setText($("#prompt span"), text ?? "");
  $("#finish").hidden = !canFinish;
  $("#cancel").hidden = !canCancel;
}

export function drawHandle(context, [x, y], colour, { radius = 5.5, square, solid } = {}) {
  context.beginPath();
  context.roundRect(x - radius, y - radius, 2 * radius, 2 * radius, square ? 2 : radius);
  fill(context, solid ? colour : colours.surface);
  stroke(context, solid ? colours.surface : colour, 2);
}

export function drawMask(context, outline, alpha = 0.14) {
  polygon(context, outline);
  fill(context, colours.bad, alpha);
  context.setLineDash([5, 4]);
  stroke(context, colours.bad, 1.5, 0.9);
  context.setLineDash([]);
}

export function drawBoxes(context, boxes, toScreen) {
  context.beginPath();
  for (const box of boxes) {
    const [[left, top], [right, bottom]] = [box.slice(0, 2), box.slice(2)].map(toScreen);
    context.rect(left, top, right - left, bottom - top);
  }
  fill(context, colours.accent, 0.08);
  stroke(context, colours.accent, 1.25);
}

export function drawPanes(current) {
  step = current;
  loadPlanImage();
  if (!$("#stage").hidden) drawFloor();
  if (!$("#picture").hidden) drawPicture();
}

async function loadPlanImage() {
  const name = draft.now.scene.map;
  if (name === plan.name) return;
  plan = { name, image: null };
  const image = name && (await loadImage(`api/setup/plans?${new URLSearchParams({ map: name })}`));
  if (name === plan.name) plan.image = image;
  refresh();
}

function layoutOf({ scene, cameras, levels, surfaces = [], motion }) {
  const all = (points = []) => points.map((point) => apply(motion, point));
  const zones = (list = []) => list.map((z) => ({ ...z, id: z.uid, points: all(z.points) }));
  return {
    map_scale: planScale(),
    levels,
    surfaces: surfaces.map((surface) => ({
      ...surface,
      points: surface.points.map((point) => [...apply(motion, point), point[2]]),
      slope: surface.slope && times(motion.factor, surface.slope),
    })),
    area: all(scene.area),
    ignore: (scene.ignore ?? []).map(all),
    regions: zones(scene.regions),
    tripwires: zones(scene.tripwires),
    cameras: cameras.map((camera) => {
      const [position, aim] = all([camera.position, camera.aim]);
      return { ...camera, position, aim, coverage: all(camera.coverage) };
    }),
  };
}

function drawFloor() {
  const { view } = floor;
  const own = { ...draft.now, paths: site.paths, motion: STILL, ...step.preview?.() };
  const [whole, map] = [layoutOf(own), plan.image];
  site.level = levelIn(whole, site.level).id;
  const layout = layoutOn(whole, site.level);
  showLevels(layout, site.level);
  const subject = `${site.step} ${!!map && plan.name} ${planScale()} ${own.cameras.length} ${own.tries}`;
  const outline = floorOutline(layout, map);
  view.home = outline.length + own.cameras.length ? extent(whole, outline) : [0, 0, 10, 10];
  if (subject !== homed) view.fit();
  homed = subject;

  const { scene, cameras, paths, motion } = own;
  const shown = [scene, cameras, paths, motion, map, view.centre, view.width, view.height, subject];
  if ([...shown, site.level, colours.dark].some((part, i) => part !== drawn[i])) {
    drawn = [...shown, site.level, colours.dark];
    const context = clear($("#plan"));
    drawPlan(context, view, { layout, map, layers: {} });
    for (const mask of layout.ignore) drawMask(context, mask.map(view.toScreen));
    drawPaths(context, paths, compose(own.frame, motion), site.step === "zones" ? 0.2 : 0.5);
    showScale(view);
  }
  const context = clear($("#floor"));
  if (site.crowd.glide(performance.now())) refresh();
  const crowd = { tracks: thoseOn(site.level, site.crowd.tracks) };
  if (motion === STILL) drawTracks(context, view, { crowd, layers: {} });
  step.draw?.(floor, context);
  const live = { zones: liveCounts(scene), cameras: site.floor?.cameras ?? [] };
  drawLabels(context, view, { layout, floor: live, camera: site.camera, marks: step.marks?.() });
}

function drawPaths(context, paths, motion, alpha) {
  context.beginPath();
  for (const path of paths)
    trace(
      context,
      path.map((point) => floor.toScreen(apply(motion, point))),
    );
  stroke(context, colours.accent, 1.25, alpha);
}

function drawPicture() {
  const { uid, resolution, boxes } = heard(site.camera) ?? {};
  if (!resolution) return;
  if (pictured !== `${uid} ${resolution}`) {
    picture.view.home = boundsOf([
      [0, 0],
      [resolution[0], -resolution[1]],
    ]);
    picture.view.fit();
    pictured = `${uid} ${resolution}`;
  }
  setText($("#picture h2"), uid);
  const context = clear($("#picture canvas"));
  const area = [
    ...picture.toScreen([0, 0]),
    ...resolution.map((side) => side * picture.view.scale),
  ];
  context.beginPath();
  context.rect(...area);
  fill(context, colours.floor);
  stroke(context, colours.line, 2);
  if (stills.has(uid)) context.drawImage(stills.get(uid), ...area);
  context.save();
  context.clip();
  drawBoxes(context, boxes, picture.toScreen);
  step.drawInPicture?.(context);
  context.restore();
  step.draw?.(picture, context);
}

on("#still", "change", async ({ target }) => {
  const [[file], { uid, resolution }] = [target.files, heard(site.camera)];
  const still = await createImageBitmap(file).catch(() => null);
  target.value = "";
  if (!still) return refuse("That file is not a picture that this browser can open.");
  if (Math.abs(still.width / still.height / (resolution[0] / resolution[1]) - 1) > 0.02)
    return refuse(
      `The still is ${still.width} × ${still.height}, another shape than the ${resolution.join(" × ")} of this camera's boxes. Take one from the same stream.`,
    );
  stills.set(uid, still);
});
onLevelChosen((level) => ((site.level = level), refresh()));
on("#zoom-in", "click", () => floor.view.zoom(1.5));
on("#zoom-out", "click", () => floor.view.zoom(1 / 1.5));
on("#fit", "click", () => floor.view.fit());
