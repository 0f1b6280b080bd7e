// Step 4: drawing and changing regions, tripwires, the tracked area and masks.

import { fill, stroke, trace } from "./canvas.js";
import { hasLevels, levelsOf } from "./levels.js";
import { apply, minus, plus } from "./motion.js";
import { $, crossings, setText, showRows } from "./panel.js";
import { change, draft, liveCounts, sinceSaved, uidFrom } from "./setup-draft.js";
import {
  KINDS,
  encloses,
  keyOf,
  listOf,
  middlesOf,
  reshape,
  shapeAt,
  shapesOf,
} from "./setup-shapes.js";
import { action, go, on, refresh, site } from "./setup-site.js";
import { drawHandle, drawMask, floor, picture, showPrompt } from "./setup-stage.js";
import { colours } from "./theme.js";

let drawing = null; // the shape that is being clicked out
let selected = ""; // a shape's key
let dragged = null; // the scene, while a part of it is held

const shapes = () => shapesOf(dragged ?? draft.now.scene);
const selection = () => shapes().find(({ key }) => key === selected);
const isShown = (shape) => !shape.uid || levelsOf(draft.now, shape).includes(site.level);
const isOn = (pane, shape) =>
  shape.camera === (pane === picture ? site.camera : "") && isShown(shape);
const shapesOn = (pane) => shapes().filter((shape) => isOn(pane, shape));
const canFinish = () => drawing?.points.length >= KINDS[drawing?.kind]?.fewest;
const savedUids = (kind) => (draft.saved.scene[kind] ?? []).map(({ uid }) => uid);

// A uid is a level of the zone's topics, so it follows the name only until it has been saved.
function uidFor(scene, kind, name, own) {
  if (savedUids(kind).includes(own)) return own;
  const others = (scene[kind] ?? []).map(({ uid }) => uid).filter((uid) => uid !== own);
  return uidFrom(name, [scene.uid, ...others, ...savedUids(kind)]);
}

function add({ kind, camera, points }) {
  return change((scene) => {
    const list = listOf(scene, { kind, camera });
    const shape = { kind, camera, index: kind === "area" ? 0 : list.length };
    if (KINDS[kind].named) {
      let number = list.length + 1;
      while (list.some(({ name }) => name === `${KINDS[kind].word} ${number}`)) number++;
      const name = `${KINDS[kind].word} ${number}`;
      list.push({ uid: uidFor(scene, kind, name), name, ...(site.level && { level: site.level }) });
    }
    reshape(scene, shape, points);
    selected = keyOf(shape);
  });
}

function finish() {
  if (!canFinish()) return;
  const shape = drawing;
  drawing = null;
  action(() => add(shape))();
}

function begin(kind, camera = "") {
  [drawing, selected] = [{ kind, camera, points: [] }, ""];
  go("zones", camera);
}

function put(shape, points) {
  if (!points) selected = "";
  return change((scene) => reshape(scene, shape, points));
}

// What a drag from here would make of the selected shape's points.
function dragFrom(pane, at) {
  const shape = selection();
  if (drawing || !shape || !isOn(pane, shape)) return null;
  const [{ points }, from] = [shape, pane.toWorld(at)];
  const corner = points.findIndex((point) => pane.near(point, at));
  const edge = middlesOf(shape).findIndex((point) => pane.near(point, at));
  if (corner >= 0) return (to) => points.with(corner, to);
  if (edge >= 0) return (to) => points.toSpliced(edge + 1, 0, to);
  const shifted = (to) => points.map((p) => plus(p, minus(to, from)).map((v) => +v.toFixed(3)));
  return shapeAt([shape], pane, at) ? shifted : null;
}

function offers() {
  const here = (point) => apply(sinceSaved(), point);
  return site.offers
    .map((offer) => ({
      ...offer,
      position: here(offer.position),
      polygon: offer.polygon.map(here),
    }))
    .filter(({ position }) => !draft.now.scene.ignore?.some((mask) => encloses(mask, position)));
}

function showLevelOf(zone) {
  if (!isShown(zone)) [site.level] = levelsOf(draft.now, zone);
}

// Each level, and each slope that joins two, besides whatever surface the zone names now.
function showLevelChoice({ kind, level = "" }) {
  const [{ levels, surfaces }, select] = [draft.now, $("#zone-level select")];
  $("#zone-level").hidden = !KINDS[kind].named || !hasLevels(draft.now);
  if ($("#zone-level").hidden) return;
  const others = surfaces.filter((surface) => surface.levels.length > 1 || surface.id === level);
  const choices = [...new Map([...levels, ...others].map(({ id, name }) => [id, name]))];
  showChoices(select, choices);
  if (select.value !== level) select.value = level;
}

function showChoices(select, choices) {
  if (select.dataset.listed === `${choices}`) return;
  select.replaceChildren(...choices.map(([value, name]) => new Option(name, value)));
  select.dataset.listed = choices;
}

function prompt() {
  if (!drawing) return null;
  const where = drawing.camera ? " in the picture" : "";
  if (KINDS[drawing.kind].open) return "Click both ends of the line.";
  return canFinish() ? "Click the first corner to close it." : `Click its corners${where}.`;
}

function describe(shape) {
  const { kind, uid, name, camera, index } = shape;
  if (kind === "area") return [KINDS.area.word, "Nothing outside it is reported", ""];
  if (kind === "ignore") return [`Mask ${index + 1}`, camera ? `In ${camera}` : "On the floor", ""];
  const counts = liveCounts()[kind].find(({ id }) => id === uid);
  if (!counts) return [name, "Counts once it is saved", ""];
  if (kind === "tripwires") return [name, "Its arrowhead points forward", crossings(shape, counts)];
  return [name, `${counts.entries} in · ${counts.exits} out`, counts.occupancy];
}

export const zonesStep = {
  panes: () => (site.camera ? ["picture", "stage"] : ["stage"]),
  isDone: () => !!(draft.now.scene.regions || draft.now.scene.tripwires),
  preview: () => dragged && { scene: dragged },
  finish,
  remove: () => selection() && put(selection(), null),

  // While a shape is being drawn, undo takes back its corners.
  history: () => drawing?.points.length && { past: drawing.points, future: [] },
  travel: (from) => from === "past" && drawing.points.pop(),

  marks() {
    const shape = selection();
    return shape && !shape.camera ? [...shape.points, ...middlesOf(shape)] : [];
  },

  cancel() {
    [drawing, selected, site.camera] = [null, "", ""];
  },

  cursor(pane, at) {
    if (drawing) return isOn(pane, drawing) ? "crosshair" : "";
    return dragFrom(pane, at) ? "move" : shapeAt(shapesOn(pane), pane, at) ? "pointer" : "";
  },

  tap(pane, at) {
    if (drawing) {
      const { kind, points } = drawing;
      if (!isOn(pane, drawing)) return;
      if (points.length && [points[0], points.at(-1)].some((p) => pane.near(p, at)))
        return finish();
      points.push(pane.toWorld(at));
      return KINDS[kind].open && finish();
    }
    const shape = selection();
    const corner =
      shape && isOn(pane, shape) ? shape.points.findIndex((p) => pane.near(p, at)) : -1;
    if (corner < 0) selected = shapeAt(shapesOn(pane), pane, at)?.key ?? "";
    else if (shape.points.length > KINDS[shape.kind].fewest)
      action(() => put(shape, shape.points.toSpliced(corner, 1)))();
  },

  grab(pane, at) {
    const [shape, drag] = [selection(), !dragged && dragFrom(pane, at)];
    if (!drag) return null;
    let points;
    return {
      move(...to) {
        points = drag(pane.toWorld(to));
        reshape((dragged = structuredClone(draft.now.scene)), shape, points);
      },
      drop: action(() => put(shape, points)),
      release: () => ((dragged = null), refresh()),
    };
  },

  draw(pane, context) {
    if (pane === floor)
      for (const { polygon } of offers()) drawMask(context, polygon.map(pane.toScreen), 0);
    else for (const { points } of shapesOn(pane)) drawMask(context, points.map(pane.toScreen));
    const shape = drawing ?? selection();
    if (!shape || !isOn(pane, shape)) return;
    const [{ open, colour: name }, outline] = [KINDS[shape.kind], shape.points.map(pane.toScreen)];
    const colour = colours[name];
    context.beginPath();
    trace(context, drawing && pane.pointer ? [...outline, pane.pointer] : outline);
    if (!open) fill(context, colour, 0.1);
    if (!open && !drawing) context.closePath();
    stroke(context, colour, 2);
    for (const middle of drawing ? [] : middlesOf(shape))
      drawHandle(context, pane.toScreen(middle), colour, { radius: 3.5, solid: true });
    for (const corner of outline) drawHandle(context, corner, colour);
  },

  show() {
    const [shape, { scene }] = [selection(), draft.now];
    showPrompt(prompt(), canFinish());
    $("#layers").hidden = !!drawing;
    $('[data-tool="area"]').hidden = !!scene.area;
    $("#shape").hidden = !shape;
    $("#no-shape").hidden = !!shape;
    if (shape) {
      setText($("#shape h3"), KINDS[shape.kind].word);
      $("#shape label").hidden = !KINDS[shape.kind].named;
      showLevelChoice(shape);
      $("#reverse").hidden = !KINDS[shape.kind].open;
      if (document.activeElement !== $("#shape input")) $("#shape input").value = shape.name ?? "";
    }
    const choices = [
      ["", "Mask a part of a camera's picture…"],
      ...scene.cameras.map((c) => [c.uid, c.name]),
    ];
    showChoices($("#mask-camera"), choices);
    showRows("#offers", "#button-row", [...offers().entries()], (row, [index, { category }]) => {
      row.dataset.index = index;
      return [
        `A ${category} that never moves`,
        "Dashed on the floor; still for an hour",
        "Mask it",
      ];
    });
    showRows("#shapes", "#button-row", shapes(), (row, each) => {
      Object.assign(row.dataset, { key: each.key, kind: each.kind });
      row.setAttribute("aria-pressed", each.key === selected);
      return describe(each);
    });
  },
};

on("#layers", "click", ({ target }) => target.dataset.tool && begin(target.dataset.tool));
on("#mask-camera", "change", ({ target }) => {
  begin("ignore", target.value);
  target.value = "";
});
on("#shapes", "click", ({ target }) => {
  [drawing, selected] = [null, target.closest(".row")?.dataset.key ?? selected];
  site.camera = selection()?.camera ?? "";
  if (selection()) showLevelOf(selection());
});
on("#levels", "click", () => selection() && !isShown(selection()) && (selected = ""));
on("#zone-level select", "change", ({ target: { value } }) => {
  const { kind, index } = selection();
  showLevelOf({ ...selection(), level: value });
  return change((scene) => (scene[kind][index].level = value || undefined));
});
on("#offers", "click", ({ target }) => {
  const offer = offers()[target.closest(".row")?.dataset.index];
  return offer && add({ kind: "ignore", camera: "", points: offer.polygon });
});
on("#shape input", "input", ({ target: { value: name } }) => {
  const { kind, index, key } = selection();
  const rename = (scene) => {
    const zone = scene[kind][index];
    Object.assign(zone, { name, uid: uidFor(scene, kind, name, zone.uid) });
  };
  return change(rename, { typing: key });
});
on("#reverse", "click", () => put(selection(), selection().points.toReversed()));
on("#delete", "click", zonesStep.remove);
on("#deselect", "click", zonesStep.cancel);
