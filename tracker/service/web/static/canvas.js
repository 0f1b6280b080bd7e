// Drawing steps that the floor and the camera's view share. Sizes are in CSS pixels.

import { colours, font } from "./theme.js";

export const NAME_LETTERS = 24;

export function clear(canvas) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((size) =>
    Math.round(size * devicePixelRatio),
  );
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const context = canvas.getContext("2d");
  context.reset();
  context.scale(devicePixelRatio, devicePixelRatio);
  context.textBaseline = "middle";
  return context;
}

// Adds a line to the path. A point with a null coordinate is a gap.
export function trace(context, points) {
  let gap = true;
  for (const [x, y] of points) {
    if (x !== null) context[gap ? "moveTo" : "lineTo"](x, y);
    gap = x === null;
  }
}

export function polygon(context, points) {
  context.beginPath();
  trace(context, points);
  context.closePath();
}

export function fill(context, colour, alpha = 1) {
  Object.assign(context, { fillStyle: colour, globalAlpha: alpha });
  context.fill();
  context.globalAlpha = 1;
}

export function stroke(context, colour, width = 1, alpha = 1) {
  Object.assign(context, { strokeStyle: colour, lineWidth: width, globalAlpha: alpha });
  context.stroke();
  context.globalAlpha = 1;
}

// A long name is cut down to the words in which it differs from the most similar of `others`.
export function shorten(name, others = [], most = NAME_LETTERS) {
  const letters = [...name];
  if (letters.length <= most) return name;
  const shared = (other) => [...other, ""].findIndex((letter, i) => letter !== letters[i]);
  const differs = Math.max(0, ...others.filter((other) => other !== name).map(shared));
  const earliest = Math.min(differs + 4, letters.length) - most + 1;
  const word = letters.indexOf(" ", earliest - 1) + 1;
  const from = earliest <= 0 ? 0 : word && word <= differs ? word : earliest;
  const rest = [...(from ? "…" : ""), ...letters.slice(from)];
  return rest.length > most ? `${rest.slice(0, most).join("")}…` : rest.join("");
}

export function caption(context, text, x, y, colour) {
  Object.assign(context, { font: font(11), textAlign: "center", lineJoin: "round", lineWidth: 3 });
  Object.assign(context, { strokeStyle: colours.floor, fillStyle: colour });
  context.strokeText(text, x, y);
  context.fillText(text, x, y);
}
