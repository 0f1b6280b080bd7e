// The parts of the page that are text. Names only ever go into textContent, never into markup.

import { wireAnchor } from "./draw-plan.js";

export const $ = (selector) => document.querySelector(selector);

const HINT =
  "Each detection should enclose one track. If all are off to the same side, this camera is badly calibrated.";
const CAMERA_STATES = {
  ok: ["Live", "good"],
  idle: ["Idle", "muted"],
  unknown: ["Unknown", "muted"],
  waiting: ["Not heard", "muted"],
  late: ["Late", "warn"],
  silent: ["Silent", "bad"],
  disagrees: ["Disagrees", "bad"],
  moved: ["Moved", "bad"],
  frozen: ["Frozen", "bad"],
  resolution: ["Resized", "bad"],
  clock: ["Clock off", "bad"],
  refused: ["Refused", "bad"],
};

// The service's messages begin in lower case, and have no full stop.
export function sentence(text) {
  if (!text) return "";
  const start = /^[a-z]+[ ,:]/.test(text) ? text[0].toUpperCase() : text[0]; // but not a file's name
  return start + text.slice(1) + (/[.…?]$/.test(text) ? "" : ".");
}

export function showScale(view) {
  const metres = view.roundLength(60);
  setText($("#scale"), `${metres.toLocaleString()} m`);
  $("#scale").style.width = `${metres * view.scale}px`;
}

export function showBanner(selector, text) {
  $(selector).hidden = !text;
  if (text) setText($(selector), sentence(text));
}

export function showNotice(title, text) {
  $("#notice").hidden = !title;
  setText($("#notice h2"), title ?? "");
  setText($("#notice p"), text ?? "");
}

export function showScenes(served, current) {
  const missing = current && !served.some(([id]) => id === current);
  const scenes = missing ? [[current, `${current} (missing)`], ...served] : served;
  const select = $("#scenes");
  const listed = [...select.options].map((option) => [option.value, option.textContent]);
  if (JSON.stringify(listed) !== JSON.stringify(scenes)) {
    select.replaceChildren(...scenes.map(([id, name]) => new Option(name, id)));
  }
  if (select.value !== current) select.value = current;
  select.hidden = !scenes.length;
  select.disabled = scenes.length < 2;
}

export function showPanel({ layout, floor, crowd, camera, track, seen, backdrop, lost }) {
  const clock =
    floor.tracks &&
    new Date(1000 * floor.tracks.time).toLocaleString([], {
      dateStyle: "medium",
      timeStyle: "medium",
    });
  setText($("#clock"), clock ?? "");
  showTotals(floor, crowd);
  showZones(layout, floor.zones);
  showTrack(track, layout);
  const health = new Map(floor.cameras.map(([id, it]) => [id, lost ? { status: "unknown" } : it]));
  showRows("#cameras", "#button-row", layout.cameras, (row, { id, name }) => {
    const { word, tone, detail, faulty } = describeCamera(health.get(id));
    Object.assign(row.dataset, { id, tone, faulty });
    row.setAttribute("aria-pressed", id === camera);
    return [name, detail, word];
  });
  $("#camera").hidden = !camera;
  if (camera)
    showCamera(
      layout.cameras.find(({ id }) => id === camera),
      describeCamera(health.get(camera)),
      seen,
      backdrop,
    );
}

function showCamera({ name, resolution }, { word, tone, cause }, seen, backdrop) {
  setText($("#cause b"), word);
  setText($("#cause span"), cause || (tone === "good" ? HINT : ""));
  $("#cause").dataset.tone = tone;
  setText($("#camera h2"), name);
  $(".picture").style.aspectRatio = resolution.join(" / ");
  setText($("#detected"), `Detections: ${seen ? seen.boxes.length + seen.centres.length : 0}`);
  setText($("#projected"), `Projected tracks: ${seen?.rows.length ?? 0}`);
  setText($("#grid"), `Floor grid${backdrop ? `: ${backdrop.spacing} m` : ""}`);
}

export function describeCamera(health = {}) {
  const { status = "waiting", detail, rate, lag_s, age_s, clock_offset_s, noise_m } = health;
  const [word, tone] = CAMERA_STATES[status] ?? [status, "warn"];
  const brief = (seconds) =>
    Math.abs(seconds) < 1 ? `${Math.round(1000 * seconds)} ms` : duration(seconds);
  const facts = [
    rate && `${rate.toFixed(1)} fps`,
    lag_s != null && `lag ${brief(lag_s)}`,
    Math.abs(clock_offset_s) >= 0.1 &&
      `clock ${clock_offset_s > 0 ? "+" : ""}${brief(clock_offset_s)}`,
    noise_m && `noise ${Math.round(100 * noise_m)} cm`,
  ];
  const quiet = age_s == null ? "" : `last heard ${duration(age_s)} ago`;
  const isHeard = !["waiting", "silent", "idle", "refused"].includes(status);
  return {
    word,
    tone,
    faulty: !["ok", "idle", "unknown"].includes(status),
    detail: isHeard ? facts.filter(Boolean).join(" · ") : quiet,
    cause: status === "ok" ? "" : sentence(detail),
  };
}

// "2 person", "1 trolley": those of a zone's categories that have something to count, most first.
export function byCategory({ categories = {} }, countOf, spell = (name) => name) {
  return Object.entries(categories)
    .map(([name, counts]) => [countOf(counts), name])
    .filter(([count]) => count)
    .sort(([a], [b]) => b - a)
    .map(([count, name]) => `${count.toLocaleString()} ${spell(name)}`);
}

// Arrows that point the way of a forward and of a backward crossing on the floor plan.
export function crossings({ points }, { forward = 0, backward = 0 } = {}) {
  const { angle } = wireAnchor(points.map(([x, y]) => [x, -y]));
  const arrow = (eighths) => "→↘↓↙←↖↑↗"[(Math.round((4 * angle) / Math.PI) + 8 + eighths) % 8];
  return `${arrow(0)} ${forward}   ${arrow(4)} ${backward}`;
}

function showTotals(floor, crowd) {
  const counts = new Map();
  for (const { category } of crowd.tracks) counts.set(category, (counts.get(category) ?? 0) + 1);
  const commonest = [...counts].sort((a, b) => b[1] - a[1]).slice(0, 8);
  setText($("#total"), floor.tracks ? crowd.tracks.length.toLocaleString() : "–");
  setText(
    $("#categories"),
    commonest.map(([name, count]) => `${name} ${count.toLocaleString()}`).join(" · "),
  );
}

function showZones(layout, zones) {
  const lines = (...parts) => parts.filter(Boolean).join("\n");
  showRows("#regions", "#row", zones.regions, (_, region) => {
    const { name, occupancy, entries, exits, mean_dwell_s } = region;
    const stay = mean_dwell_s === null ? "" : ` · mean stay ${duration(mean_dwell_s)}`;
    const mixed = Object.keys(region.categories).some((category) => category !== "person");
    const present = mixed && byCategory(region, (counts) => counts.occupancy).join(" · ");
    return [name, lines(present, `${entries} in · ${exits} out${stay}`), occupancy];
  });
  showRows("#tripwires", "#row", layout.tripwires, (_, wire) => {
    const counts = zones.tripwires.find(({ id }) => id === wire.id);
    const net = counts ? counts.forward - counts.backward : 0;
    const categories = Object.entries(counts?.categories ?? {});
    const mixed = categories.some(([name]) => name !== "person") ? categories : [];
    const each = mixed.map(([name, own]) => `${name} ${crossings(wire, own)}`);
    const sum = `net ${net > 0 ? "+" : ""}${net} along the arrowhead`;
    return [wire.name, lines(...each, sum), crossings(wire, counts)];
  });
}

function showTrack(track, { levels = [] }) {
  $("#track").hidden = !track;
  if (!track) return;
  const metres = (...values) => values.map((value) => value.toFixed(2));
  const facts = {
    ID: track.id,
    Category: track.category,
    Position: `${metres(track.x, track.y, track.z).join(", ")} m`,
    ...(levels.length > 1 && { Level: levels.find(({ id }) => id === track.level)?.name ?? "" }),
    Speed: `${track.speed.toFixed(1)} m/s`,
    Size: `${metres(track.length, track.width, track.height).join(" × ")} m`,
    "Tracked for": duration(track.age),
    "Last seen": `${track.unseen.toFixed(1)} s ago`,
  };
  const [list, cells] = [$("#track dl"), Object.entries(facts).flat()];
  while (list.children.length > cells.length) list.lastChild.remove();
  cells.forEach((text, i) =>
    setText(
      list.children[i] ?? list.appendChild(document.createElement(i % 2 ? "dd" : "dt")),
      text,
    ),
  );
}

// Rows are kept and rewritten in place, so that focus and clicks survive updates.
export function showRows(section, template, items, describe) {
  const list = $(`${section} > div`);
  $(section).hidden = !items.length;
  while (list.children.length > items.length) list.lastChild.remove();
  items.forEach((item, i) => {
    const row =
      list.children[i] ?? list.appendChild($(template).content.firstElementChild.cloneNode(true));
    describe(row, item).forEach((text, k) => setText(row.children[k + 1], text));
  });
}

export function setText(element, text) {
  if (element.textContent !== `${text}`) element.textContent = text;
}

export function duration(seconds) {
  const size = Math.abs(seconds);
  const [value, unit] =
    size < 100 ? [seconds, "s"] : size < 6000 ? [seconds / 60, "min"] : [seconds / 3600, "h"];
  return `${+value.toFixed(Math.abs(value) < 10 ? 1 : 0)} ${unit}`;
}
