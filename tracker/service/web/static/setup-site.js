// What the service has told the set-up page, and the page's way to say that something has changed.

import { Crowd } from "./crowd.js";

const TOAST_MS = 8000;

export const site = {
  hearing: { cameras: [] },
  walk: null,
  floor: null, // the live feed's newest update
  crowd: new Crowd(),
  paths: [], // in the frame in which the page began
  offers: [],
  proposals: [],
  refusal: "", // of the latest action
  step: "",
  level: "", // that is shown, and drawn on
  camera: "", // whose picture is open
};

const changes = new EventTarget();
let [frame, toast] = [null, null];

export function refresh() {
  frame ??= requestAnimationFrame(() => {
    frame = null;
    changes.dispatchEvent(new Event("change"));
  });
}

export function onRefresh(listener) {
  changes.addEventListener("change", listener);
}

export function go(step, camera = "") {
  Object.assign(site, { step, camera });
  refresh();
}

export function refuse(reason) {
  site.refusal = reason;
  clearTimeout(toast);
  if (reason) toast = setTimeout(() => refuse(""), TOAST_MS);
  refresh();
}

// A listener for something that the user does, which shows why if it fails.
export function action(task) {
  return async (event) => {
    refuse("");
    try {
      await task(event);
    } catch (error) {
      if (!("detail" in error)) throw error;
      refuse(error.detail ?? "The service does not answer, so nothing was changed.");
    }
    refresh();
  };
}

export function on(selector, type, task) {
  document.querySelector(selector).addEventListener(type, action(task));
}

export function heard(uid) {
  return site.hearing.cameras.find((camera) => camera.uid === uid);
}

export function counted(count, noun) {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}
