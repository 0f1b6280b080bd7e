// Step 1: the cameras that are heard, and what their messages do not say.

import { $, setText } from "./panel.js";
import { change, draft } from "./setup-draft.js";
import { counted, on, site } from "./setup-site.js";
import { SizeChoice, ownCameras, showTiles, tell } from "./setup-tiles.js";

const size = new SizeChoice($("#ask-size .size"));
const unsized = () => ownCameras().filter(({ needs }) => needs === "resolution");

export const camerasStep = {
  panes: () => ["tiles"],
  isDone: () => ownCameras().length > 0 && ownCameras().every(({ needs }) => !needs),

  show() {
    const { broker = "", topic = "" } = site.hearing;
    const count = ownCameras().filter(({ age_s }) => age_s !== null).length;
    setText($("#heard"), count ? `${counted(count, "camera")} heard` : "No camera heard yet");
    setText($("#broker"), broker);
    setText($("#topic"), `${topic}NAME`);
    $("#on-loopback").hidden = count > 0 || !/\/\/(127\.|localhost|\[::1\])/.test(broker);
    const asked = unsized();
    $("#ask-size").hidden = !asked.length;
    setText($("#ask-size h3"), `The resolution of ${counted(asked.length, "camera")} is unknown`);
    const [largest] = asked.map((each) => each.likely_resolution).sort((a, b) => b[0] - a[0]);
    if (!size.touched) size.show(largest);
    $('[data-go="calibrate"].primary').disabled = ownCameras().every(({ needs }) => needs);
    if (document.activeElement !== $("#scene-name")) $("#scene-name").value = draft.now.scene.name;
    showTiles();
  },
};

on("#ask-size button", "click", () =>
  tell(
    unsized().map(({ uid }) => uid),
    { resolution: size.value },
  ),
);
on("#scene-name", "input", ({ target: { value } }) =>
  change((scene) => (scene.name = value), { typing: "scene" }),
);
on("#own-topic", "submit", async (event) => {
  event.preventDefault();
  const { uid, topic } = event.target.elements;
  await tell([uid.value.trim()], { topic: topic.value.trim() });
  event.target.reset();
});
