// The switch between a scene's levels. A scene with one has none.

import { hasLevels, thoseOn } from "./levels.js";
import { $, setText } from "./panel.js";

export function onLevelChosen(choose) {
  $("#levels").addEventListener("click", ({ target }) => {
    const button = target.closest("button");
    if (button) choose(button.dataset.level);
  });
}

// The lowest comes first. With `tracks`, each says how many are on it.
export function showLevels(layout, shown, tracks) {
  const [list, levels] = [$("#levels"), hasLevels(layout) ? layout.levels : []];
  list.hidden = !levels.length;
  while (list.children.length > levels.length) list.lastChild.remove();
  levels.forEach(({ id, name, height }, i) => {
    const button = list.children[i] ?? list.appendChild(newButton());
    button.dataset.level = id;
    button.title = `${name}, at ${+height.toFixed(1)} m`;
    button.setAttribute("aria-pressed", id === shown);
    setText(button.firstChild, name);
    setText(button.lastChild, tracks ? thoseOn(id, tracks).length : "");
  });
}

function newButton() {
  const [button, ...parts] = ["button", "span", "b"].map((tag) => document.createElement(tag));
  button.append(...parts);
  return button;
}
