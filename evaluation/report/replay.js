// Plays an incident's clip, as clips.py wrote it, in the page's dialog.

const COLOURS = 8;
const TEXT_PX = 12;
const TRAIL_STEPS = 8;
const [SIDE, PICTURE] = [500, [240, 180]];
const [BYSTANDER, CONCERNED] = [0, 2]; // an object's role; between them are the latter's partners
const UNPAIRED = -1;
const SHORTEST_STEP_S = 0.12;
const LONGEST_STEP_S = 0.7;

const part = (name) => document.getElementById(`replay-${name}`);
const dialog = document.getElementById("replay");
const slider = part("step");
let clip, ground, timer;

document.addEventListener("click", (event) => {
  const opener = event.target.closest("[data-replay]");
  if (opener) open(opener.closest("article"), opener.dataset.replay);
  else if (event.target === dialog && !inside(dialog, event)) dialog.close();
});
part("play").addEventListener("click", () => play(!timer));
slider.addEventListener("input", () => {
  play(false);
  draw();
});
dialog.addEventListener("close", () => play(false));
addEventListener("resize", () => dialog.open && draw());

function inside(element, { clientX, clientY }) {
  const { left, right, top, bottom } = element.getBoundingClientRect();
  return left <= clientX && clientX <= right && top <= clientY && clientY <= bottom;
}

async function open(article, number) {
  clip = await unpack(JSON.parse(article.querySelector("script").textContent)[number]);
  ground = article.querySelector(".ground").id;
  let colour = 0; // so few tracks are named that each has a colour of its own
  clip.objects = clip.objects.map(([isTrack, name, role]) => {
    const style = role === BYSTANDER ? "bystander" : isTrack ? `c${colour++ % COLOURS}` : "true";
    return { isTrack, name, role, style };
  });
  part("title").textContent = article.querySelector(`button[data-replay="${number}"]`).title;
  part("scale").textContent = `The floor, ${clip.metres.toFixed(1)} m across`;
  part("cameras").replaceChildren(...clip.cameras.map(cameraFigure));
  part("note").textContent = cameraNote();
  const still = matchMedia("(prefers-reduced-motion: reduce)").matches;
  slider.max = clip.frames.length - 1;
  slider.value = still ? clip.failing.indexOf(true) : 0;
  dialog.showModal();
  draw();
  play(!still);
}

function unpack(text) {
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).json();
}

function cameraFigure({ name }) {
  const [figure, caption] = ["figure", "figcaption"].map((tag) => document.createElement(tag));
  caption.textContent = name;
  figure.append(caption, shape("svg", { viewBox: `0 0 ${PICTURE.join(" ")}`, role: "img" }));
  figure.lastChild.ariaLabel = `The boxes of ${name}`;
  return figure;
}

function cameraNote() {
  if (!clip.cameras.length) return "No camera has this place in view.";
  const more = clip.camerasLeftOut ? ` ${clip.camerasLeftOut} further away are left out.` : "";
  return `The cameras that have this place in view, each cut to it and its nearest boxes.${more}`;
}

function play(on) {
  clearTimeout(timer);
  part("play").textContent = on ? "Pause" : "Play";
  timer = on ? setTimeout(advance, 1000 * stepSeconds(slider.valueAsNumber)) : null;
}

/** As recorded, within what the eye can follow. The last frame, and the failure's first, linger. */
function stepSeconds(step) {
  const seconds = (clip.seconds[step + 1] ?? Infinity) - clip.seconds[step];
  const least = step === clip.failing.indexOf(true) ? LONGEST_STEP_S : SHORTEST_STEP_S;
  return Math.min(Math.max(seconds, least), LONGEST_STEP_S);
}

function advance() {
  slider.value = (slider.valueAsNumber + 1) % clip.frames.length;
  draw();
  play(true);
}

function draw() {
  const step = slider.valueAsNumber;
  const seconds = clip.seconds[step].toFixed(2);
  part("time").value = `Frame ${clip.frames[step]}, ${seconds} s, ${clip.stamps[step]}`;
  dialog.classList.toggle("failing", clip.failing[step]);
  fill(part("floor"), floorShapes(step));
  part("cameras")
    .querySelectorAll("svg")
    .forEach((svg, k) => fill(svg, cameraShapes(clip.cameras[k], step)));
}

function fill(svg, shapes) {
  svg.style.fontSize = `${(TEXT_PX * svg.viewBox.baseVal.width) / svg.clientWidth}px`;
  svg.replaceChildren(...shapes);
}

function floorShapes(step) {
  const [zoom, left, top] = clip.ground;
  const rows = new Map(clip.floor[step].map((row) => [row[0], row]));
  const radius = Math.max(9, (0.25 * SIDE) / clip.metres);
  const [marks, labels] = [[], []];
  for (const [number, x, y, partner, heightCm] of rows.values()) {
    const { isTrack, name, role, style } = clip.objects[number];
    const failure = partner === UNPAIRED ? (isTrack ? "ghost" : "miss") : "";
    const group = shape("g", { class: style });
    const circle = (r, kind) => shape("circle", { cx: x, cy: y, r, class: kind });
    const label = `${isTrack ? "track" : "object"} ${name}`;
    group.append(shape("title", {}, label), trail(number, step));
    if (isTrack) group.append(circle(radius / 2, "spot"));
    if (!isTrack || failure) group.append(circle(radius, failure));
    if (isTrack && rows.has(partner)) {
      const [, u, v] = rows.get(partner);
      group.append(shape("path", { class: "link", d: `M${x} ${y}L${u} ${v}` }));
    }
    marks.push(group);
    if (role !== BYSTANDER) {
      const height = heightCm === undefined ? "" : `, z ${(heightCm / 100).toFixed(1)}`;
      const weight = role === CONCERNED ? 700 : 400;
      const text = shape("text", { class: style, "font-weight": weight }, label + height);
      const away = Math.sign(y - (rows.get(partner)?.[2] ?? y)) || (isTrack ? 1 : -1);
      labels.push({ text, x, y: y + away * radius, away });
    }
  }
  const transform = `translate(${left} ${top}) scale(${zoom})`;
  return [shape("use", { href: `#${ground}`, transform }), ...marks, ...spaced(labels)];
}

/** Each label is on the side away from its partner, and further out if its place is taken. */
function spaced(labels) {
  const em = (TEXT_PX * SIDE) / part("floor").clientWidth;
  const taken = [];
  for (const { text, x, y, away } of labels.sort((a, b) => a.away * a.y - b.away * b.y)) {
    const half = 0.33 * em * text.textContent.length;
    const covers = (v) => (t) => Math.abs(t.x - x) < t.half + half && Math.abs(t.v - v) < em;
    let v = y + away * 0.8 * em;
    while (taken.some(covers(v))) v += away * 0.2 * em;
    taken.push({ x, v, half });
    set(text, { x, y: v, "text-anchor": "middle", "dominant-baseline": "central" });
  }
  return labels.map(({ text }) => text);
}

function trail(number, step) {
  const past = clip.floor.slice(Math.max(0, step - TRAIL_STEPS), step + 1);
  const rows = past.map((rows) => rows.find((row) => row[0] === number));
  const moves = rows.map((row, k) => (row ? `${rows[k - 1] ? "L" : "M"}${row[1]} ${row[2]}` : ""));
  return shape("path", { class: "trail", d: moves.join("") });
}

function cameraShapes({ picture: [x, y, width, height], boxes, expected }, step) {
  const box = ([left, top, right, bottom], kind) =>
    shape("rect", { x: left, y: top, width: right - left, height: bottom - top, class: kind });
  const note = (u, v, text) =>
    shape("text", { x: Math.max(u, 0), y: Math.max(v, 0), dx: 2, dy: "1em" }, text);
  // Only the detection nearest to each expected box shows its score, or none could be read.
  const detected = boxes[step] ?? [];
  const apart = (a, b) => Math.hypot(...a.slice(0, 4).map((edge, k) => edge - b[k]));
  const nearest = (own) => detected.toSorted((a, b) => apart(a, own) - apart(b, own))[0];
  const scored = [...new Set(expected[step].map(nearest))].filter((row) => row?.[4] >= 0);
  return [
    shape("rect", { x, y, width, height, class: "picture" }),
    ...detected.map((row) => box(row, "detection")),
    ...expected[step].map((row) => box(row, `expected ${clip.objects[row[4]].style}`)),
    ...scored.map((row) => note(row[0], row[1], (row[4] / 100).toFixed(2))),
    ...(boxes[step] ? [] : [note(0, 0, "No frame")]),
  ];
}

function shape(tag, attributes, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  element.textContent = text;
  return set(element, attributes);
}

function set(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}
