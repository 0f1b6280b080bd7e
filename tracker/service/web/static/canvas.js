// Drawing steps that the floor and the camera's view share. Sizes are in CSS pixels.

import { colours, font } from "./theme.js";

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

export function shorten(name) {
  const letters = [...name];
  return letters.length > 24 ? `${letters.slice(0, 23).join("")}…` : name;
}

export function caption(context, text, x, y, colour) {
  Object.assign(context, { font: font(11), textAlign: "center", lineJoin: "round", lineWidth: 3 });
  Object.assign(context, { strokeStyle: colours.floor, fillStyle: colour });
  context.strokeText(text, x, y);
  context.fillText(text, x, y);
}
