// The header: the links between the views, signing out, and whatever is wrong, in words.

import { get, send } from "./connection.js";
import { $, describeCamera, sentence, setText } from "./panel.js";

// Its word, its tone, and the notice that covers the floor.
const STATES = {
  live: ["Live", "good"],
  setup: ["Not tracking yet", "muted"],
  waiting: [
    "No data yet",
    "warn",
    ["No data yet", "The service is running and waits for its cameras' first detections."],
  ],
  silent: [
    "No data",
    "warn",
    ["The cameras have fallen silent", "Tracks return as soon as detections do."],
  ],
  standby: [
    "Standby",
    "warn",
    ["Standing by", "Another instance is tracking this scene. This one takes over when that goes."],
  ],
  missing: [
    "Scene missing",
    "bad",
    ["This scene is not being served", "The page returns to it as soon as it is back."],
  ],
  empty: [
    "No scene",
    "warn",
    ["There is no scene yet", "It appears here once it has been set up."],
  ],
  disconnected: ["Disconnected", "bad"],
};
const LOST = {
  title: "Disconnected",
  detail: "The service does not answer, so this picture is out of date. Trying again…",
};
const SIGN_OUT = "M8 4H4v12h4M13 6l4 4-4 4M17 10H8";

export async function startHeader() {
  const { edit, token } = await get("view/about").catch(() => ({}));
  $('#views [data-view="setup"]')?.toggleAttribute("hidden", !edit);
  if (!token) return;
  const button = $("#theme").cloneNode(true);
  Object.assign(button, { id: "sign-out", title: "Sign out", ariaLabel: "Sign out" });
  button.querySelector("circle").remove();
  button.querySelector("path").setAttribute("d", SIGN_OUT);
  button.querySelector("path").removeAttribute("fill");
  button.addEventListener("click", () =>
    send("DELETE", "view/session").then(() => location.reload()),
  );
  $("header").append(button);
}

// A site, whose id has a slash, has no history or set-up of its own.
export function linkViews(id) {
  const scene = !id?.includes("/") && id;
  for (const link of document.querySelectorAll("#views [data-view]")) {
    const { view } = link.dataset;
    link.href = `?${new URLSearchParams({ ...(view && { view }), ...(scene && { scene }) })}`;
  }
}

export function showProblems(problems) {
  const banner = $("#problem");
  const text = JSON.stringify(problems);
  if (banner.dataset.shown === text) return;
  banner.dataset.shown = text;
  banner.hidden = !problems.length;
  banner.replaceChildren(
    ...problems.map(({ title, detail }) => {
      const [line, head] = ["p", "b"].map((tag) => document.createElement(tag));
      head.textContent = title ? `${title}. ` : "";
      line.append(head, sentence(detail));
      return line;
    }),
  );
}

function stateOf({ floor, scenes }) {
  if (!floor) return scenes.length ? "missing" : "empty";
  const heard = floor.cameras.some(([, { status }]) => status !== "waiting");
  return floor.standby ? "standby" : floor.tracks ? "live" : heard ? "silent" : "waiting";
}

// While nothing is tracked, silence is the state itself, and only a refusal says more.
function faultyCameras(state, floor) {
  const cameras = (floor?.cameras ?? []).map(([, health]) => ({
    ...health,
    ...describeCamera(health),
  }));
  const faulty = cameras.filter((each) =>
    state === "live" ? each.faulty : each.status === "refused",
  );
  if (!faulty.length || state === "standby") return null;
  const words = new Set(faulty.map(({ word }) => word.toLowerCase()));
  const what = words.size > 1 ? "at fault" : [...words][0];
  const [{ name, cause }] = faulty;
  const title = `${faulty.length} camera${faulty.length > 1 ? "s" : ""} ${what}`;
  return { title, detail: `${name}: ${cause}` };
}

// `update` is the live feed's, or null without one. Returns the title and text of a notice, if any.
export function showStatus(update, state = update ? stateOf(update) : "disconnected") {
  const [word, tone, notice] = STATES[state];
  const problems = update?.problems ?? [LOST];
  const cameras = faultyCameras(state, update?.floor);
  const [gravest] = problems;
  const status = cameras ? `${word} · ${cameras.title}` : word;
  document.body.dataset.state = state;
  $("#status").dataset.tone = gravest ? "bad" : cameras ? "warn" : tone;
  setText($("#status"), state === "missing" ? word : (gravest?.title ?? status));
  showProblems(problems);
  const cause = ["waiting", "silent", "empty"].includes(state) && (gravest ?? cameras);
  return cause ? [cause.title, sentence(cause.detail)] : notice;
}
