// Drawing steps that the floor and the camera's view share. Sizes are in CSS pixels.

import { colours, font } from "./theme.js";

const NAME_LETTERS = 24;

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

// A long name keeps its start, and the part at which it differs from the most similar of `others`.
export function shorten(name, others = []) {
  const letters = [...name];
  const cut = (part, most) => (part.length > most ? [...part.slice(0, most - 1), "…"] : part).join("");
  if (letters.length <= NAME_LETTERS) return name;
  const shared = others.map((other) => [...other].concat("").findIndex((c, i) => c !== letters[i]));
  const differs = Math.max(0, ...shared.filter((_, i) => others[i] !== name));
  if (differs < NAME_LETTERS - 4) return cut(letters, NAME_LETTERS);
  const word = letters.lastIndexOf(" ", Math.max(differs - 3, 0)) + 1;
  const from = differs - word > 10 ? differs - 5 : word;
  return cut(letters, 9) + cut(letters.slice(from), NAME_LETTERS - 9);
}

export function caption(context, text, x, y, colour) {
  Object.assign(context, { font: font(11), textAlign: "center", lineJoin: "round", lineWidth: 3 });
  Object.assign(context, { strokeStyle: colours.floor, fillStyle: colour });
  context.strokeText(text, x, y);
  context.fillText(text, x, y);
}
