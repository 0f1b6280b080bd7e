// The parts of the page that are text. Names only ever go into textContent, never into markup.

import { wireAnchor } from "./draw-plan.js";

export const $ = (selector) => document.querySelector(selector);

const STATES = {
  live: ["Live"],
  waiting: [
    "No data yet",
    "No data yet",
    "The service is running and waits for its cameras' first detections.",
  ],
  silent: ["No data", "The cameras have fallen silent", "Tracks return as soon as detections do."],
  standby: [
    "Standby",
    "Standing by",
    "Another instance is tracking this scene. This one takes over when that goes.",
  ],
  disconnected: [
    "Disconnected",
    "Disconnected",
    "The service does not answer, so this picture is out of date. Trying again…",
  ],
};
const CAMERA_STATES = {
  ok: ["Live", "good"],
  waiting: ["No data yet", "muted"],
  late: ["Late", "warn"],
  silent: ["Silent", "bad"],
  moved: ["Moved", "bad"],
  frozen: ["Frozen", "bad"],
  resolution: ["Resized", "bad"],
  clock: ["Clock off", "bad"],
  refused: ["Refused", "bad"],
};

export function showState(state) {
  const [status, title, text] = STATES[state];
  document.body.dataset.state = state;
  setText($("#status"), status);
  showNotice(title, text);
}

export function showBanner(selector, text) {
  $(selector).hidden = !text;
  if (text) setText($(selector), text[0].toUpperCase() + text.slice(1));
}

export function showNotice(title, text) {
  $("#notice").hidden = !title;
  setText($("#notice h2"), title ?? "");
  setText($("#notice p"), text ?? "");
}

export function showScenes(scenes, current) {
  const select = $("#scenes");
  const listed = [...select.options].map((option) => [option.value, option.textContent]);
  if (JSON.stringify(listed) !== JSON.stringify(scenes)) {
    select.replaceChildren(...scenes.map(([id, name]) => new Option(name, id)));
  }
  if (select.value !== current) select.value = current;
  select.hidden = false;
  select.disabled = scenes.length < 2;
}

export function showPanel({ layout, floor, crowd, camera, track, seen, backdrop }) {
  const clock =
    floor.tracks &&
    new Date(1000 * floor.tracks.time).toLocaleString([], {
      dateStyle: "medium",
      timeStyle: "medium",
    });
  setText($("#clock"), clock ?? "");
  showTotals(floor, crowd);
  showZones(layout, floor.zones);
  showTrack(track);
  const health = new Map(floor.cameras);
  showRows("#cameras", "#button-row", layout.cameras, (row, { id, name }) => {
    const { word, tone, detail } = describeCamera(health.get(id));
    Object.assign(row.dataset, { id, tone });
    row.setAttribute("aria-pressed", id === camera);
    return [name, detail, word];
  });
  $("#camera").hidden = !camera;
  if (camera)
    showCamera(
      layout.cameras.find(({ id }) => id === camera),
      seen,
      backdrop,
    );
}

function showCamera({ name, resolution }, seen, backdrop) {
  setText($("#camera h2"), name);
  $(".picture").style.aspectRatio = resolution.join(" / ");
  setText($("#detected"), `Detections: ${seen ? seen.boxes.length + seen.centres.length : 0}`);
  setText($("#projected"), `Projected tracks: ${seen?.rows.length ?? 0}`);
  setText($("#grid"), `Floor grid${backdrop ? `: ${backdrop.spacing} m` : ""}`);
}

export function describeCamera({ status = "waiting", rate, lag_s, noise_m } = {}) {
  const [word, tone] = CAMERA_STATES[status] ?? [status, "warn"];
  const facts = [
    rate ? `${rate.toFixed(1)} fps` : null,
    lag_s != null
      ? `lag ${Math.abs(lag_s) < 1 ? `${Math.round(1000 * lag_s)} ms` : duration(lag_s)}`
      : null,
    noise_m ? `noise ${Math.round(100 * noise_m)} cm` : null,
  ];
  return { word, tone, detail: status === "waiting" ? "" : facts.filter(Boolean).join(" · ") };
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
  showRows(
    "#regions",
    "#row",
    zones.regions,
    (_, { name, occupancy, entries, exits, mean_dwell_s }) => {
      const stay = mean_dwell_s === null ? "" : ` · mean stay ${duration(mean_dwell_s)}`;
      return [name, `${entries} in · ${exits} out${stay}`, occupancy];
    },
  );
  showRows("#tripwires", "#row", layout.tripwires, (_, wire) => {
    const counts = zones.tripwires.find(({ id }) => id === wire.id);
    const net = counts ? counts.forward - counts.backward : 0;
    return [
      wire.name,
      `net ${net > 0 ? "+" : ""}${net} along the arrowhead`,
      crossings(wire, counts),
    ];
  });
}

function showTrack(track) {
  $("#track").hidden = !track;
  if (!track) return;
  const metres = (...values) => values.map((value) => value.toFixed(2));
  const facts = {
    ID: track.id,
    Category: track.category,
    Position: `${metres(track.x, track.y, track.z).join(", ")} m`,
    Speed: `${track.speed.toFixed(1)} m/s`,
    Size: `${metres(track.length, track.width, track.height).join(" × ")} m`,
    "Tracked for": duration(track.age),
    "Last seen": `${track.unseen.toFixed(1)} s ago`,
  };
  const [list, cells] = [$("#track dl"), Object.entries(facts).flat()];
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
