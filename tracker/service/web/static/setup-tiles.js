// A tile for each camera: its live boxes, how it is doing, and what can be done with it.

import { clear, fill } from "./canvas.js";
import { get, send } from "./connection.js";
import { $, describeCamera, sentence, setText } from "./panel.js";
import { acceptCameras, change, draft, sinceSaved } from "./setup-draft.js";
import { action, go, heard, refuse, site } from "./setup-site.js";
import { drawBoxes, planImage } from "./setup-stage.js";
import { colours } from "./theme.js";

const SIZES = "640×360 640×480 1280×720 1280×960 1920×1080 2560×1440 2592×1944 3840×2160".split(
  " ",
);
const SILENT_S = 3;
const tiles = new Map();

const address = (uid) => `api/setup/cameras/${encodeURIComponent(uid)}`;
const entryOf = (uid, { scene } = draft.now) => scene.cameras.find((each) => each.uid === uid);

// Those of this scene, and those of none.
export function ownCameras() {
  return site.hearing.cameras.filter(({ scene }) => !scene || scene === draft.now.scene.uid);
}

export async function tell(uids, facts) {
  for (const uid of uids) await send("PATCH", address(uid), facts);
  site.hearing = await get("api/setup/cameras");
}

// A list of usual sizes, with a field for any other.
export class SizeChoice {
  constructor(place, onChoice) {
    this.select = Object.assign(document.createElement("select"), { ariaLabel: "Resolution" });
    this.other = Object.assign(document.createElement("input"), { ariaLabel: "Width × height" });
    Object.assign(this.other, { hidden: true, placeholder: "1920×1024" });
    this.select.append(new Option("Resolution…", ""), ...SIZES.map((size) => new Option(size)));
    this.select.append(new Option("Other…", "other"));
    this.select[0].hidden = true;
    place.append(this.select, this.other);
    const listener = action(({ target }) => {
      this.touched = true;
      this.other.hidden = this.select.value !== "other";
      if (target === this.select && !this.other.hidden) return this.other.focus();
      return onChoice?.(this.value);
    });
    place.addEventListener("change", listener);
  }

  get value() {
    const text = this.other.hidden ? this.select.value : this.other.value;
    const sides = text.match(/^\s*(\d+)\D+(\d+)\s*$/)?.slice(1);
    if (sides) return sides.map(Number);
    throw Object.assign(new Error(text), { detail: "Give the size in pixels, as 1920×1080." });
  }

  show(size) {
    const text = size?.join("×") ?? "";
    if (text === this.shown) return;
    if (![...this.select].some(({ value }) => value === text)) this.select.add(new Option(text), 1);
    this.select.value = this.shown = text;
    this.other.hidden = true;
  }
}

function makeTile(uid) {
  const element = $("#tile").content.firstElementChild.cloneNode(true);
  const part = (selector) => element.querySelector(selector);
  const listen = (selector, type, task) => part(selector).addEventListener(type, action(task));
  element.dataset.uid = uid;
  part("canvas").ariaLabel = `The boxes of ${uid}`;
  listen(".fisheye input", "change", ({ target }) => tell([uid], { fisheye: target.checked }));
  listen(".fov input", "change", ({ target }) => tell([uid], { fov_deg: +target.value || null }));
  listen(".points", "click", () => {
    if (draft.now.scene.scale && planImage()) return go("points", uid);
    go("plan");
    refuse("Points are matched with the plan, so upload it and set its scale first.");
  });
  listen(".repose", "click", () => {
    const { extrinsics } = site.proposals.find(({ camera }) => camera === uid);
    return acceptCameras([{ ...entryOf(uid, draft.saved), extrinsics }], sinceSaved());
  });
  listen(".remove", "click", () =>
    entryOf(uid)
      ? change((scene) => (scene.cameras = scene.cameras.filter((each) => each.uid !== uid)))
      : send("DELETE", address(uid)),
  );
  const size = new SizeChoice(part(".size"), (resolution) => tell([uid], { resolution }));
  return { element, part, size };
}

function describe({ uid, scene, needs, age_s, problem }) {
  const health = site.floor?.cameras.find(([id]) => id === uid)?.[1];
  const proposal = site.proposals.find(({ camera }) => camera === uid);
  if (scene && !entryOf(uid)) return ["Removed", "muted", "It leaves the scene when you save."];
  if (proposal?.extrinsics) {
    const how = `turned by ${proposal.turn_deg.toFixed(1)}° and shifted by ${proposal.shift_m.toFixed(2)} m`;
    return ["Moved", "bad", `It has ${how}. A ${proposal.status} new pose has been found.`];
  }
  if (scene) {
    const { word, tone, detail, cause } = describeCamera(health);
    return [word, tone, [cause || detail, sentence(proposal?.detail)].join(" ")];
  }
  if (age_s === null) return ["Not heard", "muted", "Nothing has come on its topic yet."];
  if (problem) return ["Refused", "bad", sentence(problem)];
  if (needs) return [`Needs its ${needs}`, "warn", "Its messages do not say."];
  if (age_s > SILENT_S) return ["Silent", "warn", "It has stopped sending. Not calibrated yet."];
  return ["Heard", "good", "Not calibrated yet."];
}

function drawTile(canvas, { resolution, likely_resolution, boxes, age_s }, coverage = []) {
  const context = clear(canvas);
  const [size, room] = [resolution ?? likely_resolution, [canvas.clientWidth, canvas.clientHeight]];
  const scale = Math.min(room[0] / size[0], room[1] / size[1]);
  const toScreen = (point) => point.map((v, i) => room[i] / 2 + (v - size[i] / 2) * scale);
  const [[left, top], width, height] = [toScreen([0, 0]), size[0] * scale, size[1] * scale];
  context.beginPath();
  context.roundRect(left, top, width, height, 6);
  fill(context, colours.floor);
  context.clip();
  coverage.forEach((row, v) =>
    row.forEach((feet, u) => {
      const [across, down] = [width / row.length, height / coverage.length];
      context.beginPath();
      context.rect(left + u * across + 0.5, top + v * down + 0.5, across - 1, down - 1);
      if (feet) fill(context, colours.good, Math.min(0.14 + feet / 100, 0.5));
    }),
  );
  if (age_s < SILENT_S) drawBoxes(context, boxes, toScreen);
}

// `verdictOf` may give a camera other words, and a coverage.
export function showTiles(verdictOf = () => null) {
  const [cameras, list] = [ownCameras(), $("#tiles > div")];
  if (`${cameras.map(({ uid }) => uid)}` !== `${[...list.children].map((e) => e.dataset.uid)}`) {
    for (const { uid } of cameras) if (!tiles.has(uid)) tiles.set(uid, makeTile(uid));
    list.replaceChildren(...cameras.map(({ uid }) => tiles.get(uid).element));
  }
  $("#nobody").hidden = cameras.length > 0;
  const asking = site.step === "cameras";
  for (const { uid, scene, needs, resolution, fisheye, fov_deg, age_s } of cameras) {
    const [{ part, size }, verdict] = [tiles.get(uid), verdictOf(uid)];
    const [word, tone, detail] = verdict?.words ?? describe(heard(uid));
    setText(part("h2"), entryOf(uid)?.name ?? uid);
    setText(part(".verdict"), word);
    part(".verdict").dataset.tone = tone;
    setText(part("p"), detail);
    size.show(resolution);
    if (document.activeElement !== part(".fisheye input")) part(".fisheye input").checked = fisheye;
    const shown = {
      ".size": !scene && (asking || needs === "resolution"),
      ".fisheye": !scene && asking,
      ".fov": !scene && (needs === "field of view" || (asking && !!fov_deg)),
      ".repose": site.proposals.some(({ camera, extrinsics }) => camera === uid && extrinsics),
      ".points": !asking && !needs,
      ".remove": asking && (scene ? !!entryOf(uid) : (age_s ?? Infinity) > SILENT_S),
    };
    for (const [selector, wanted] of Object.entries(shown)) part(selector).hidden = !wanted;
    drawTile(part("canvas"), heard(uid), verdict?.coverage);
  }
}
