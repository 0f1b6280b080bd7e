// Seconds spent in each cell of the floor.

const MAX_CELLS = 400; // along the longer side
const CONTRAST = 0.6; // the power of the time that the colours follow
const REPAINT_MS = 500;
const RAMP = [
  [0, "#3b82f600"],
  [0.2, "#3b82f655"],
  [0.45, "#22d3ee88"],
  [0.7, "#facc15bb"],
  [1, "#ef4444dd"],
];

const stops = RAMP.map(([share, colour]) => `${colour} ${100 * share}%`);
export const GRADIENT = `linear-gradient(to right, ${stops})`;

export class HeatMap {
  image = document.createElement("canvas");
  painted = -Infinity;
  changed = true;

  // It covers the bounds, and as much again around them for tracks that stray outside.
  // Its cells are whole multiples of those that it is filled from.
  constructor([x0, y0, x1, y1], finest = 0.25) {
    const margin = Math.max(x1 - x0, y1 - y0, 10) / 2;
    this.cell = finest * Math.ceil((4 * margin) / MAX_CELLS / finest);
    this.left = this.cell * Math.floor((x0 - margin) / this.cell);
    this.top = this.cell * Math.ceil((y1 + margin) / this.cell);
    this.image.width = Math.ceil((x1 - x0 + 2 * margin) / this.cell);
    this.image.height = Math.ceil((y1 - y0 + 2 * margin) / this.cell);
    this.seconds = new Float64Array(this.image.width * this.image.height);
  }

  add(tracks, seconds) {
    const { width, height } = this.image;
    this.changed = true;
    for (const { x, y } of tracks) {
      const column = Math.floor((x - this.left) / this.cell);
      const row = Math.floor((this.top - y) / this.cell);
      if (column >= 0 && column < width && row >= 0 && row < height)
        this.seconds[row * width + column] += seconds;
    }
  }

  draw(context, view, now) {
    if (this.changed && now - this.painted > REPAINT_MS) {
      this.paint();
      this.painted = now;
    }
    const size = this.cell * view.scale;
    context.drawImage(
      this.image,
      view.x(this.left),
      view.y(this.top),
      this.image.width * size,
      this.image.height * size,
    );
  }

  // Seconds a square metre, at this share of the way along the colours.
  densityAt(share) {
    return (this.hottest * share ** (1 / CONTRAST)) / this.cell ** 2;
  }

  paint() {
    const { width, height } = this.image;
    const smooth = [1, width, 1, width].reduce(blur, this.seconds);
    // Scaled to a high quantile, so that one person who sits all day does not fade the rest.
    const used = smooth.filter((value) => value > 0).sort();
    const hottest = used[Math.floor(0.99 * used.length)] ?? 1;
    Object.assign(this, { hottest, changed: false });
    const pixels = new ImageData(width, height);
    const words = new Uint32Array(pixels.data.buffer);
    smooth.forEach(
      (value, i) => (words[i] = ramp[Math.round(255 * Math.min(value / hottest, 1) ** CONTRAST)]),
    );
    this.image.getContext("2d").putImageData(pixels, 0, 0);
  }
}

function blur(values, stride) {
  const result = new Float64Array(values.length);
  for (let i = stride; i < values.length - stride; i++) {
    result[i] = (values[i - stride] + values[i] + values[i + stride]) / 3;
  }
  return result;
}

function makeRamp() {
  const context = new OffscreenCanvas(256, 1).getContext("2d");
  const gradient = context.createLinearGradient(0.5, 0, 256, 0);
  for (const stop of RAMP) gradient.addColorStop(...stop);
  context.fillStyle = gradient;
  context.fillRect(0, 0, 256, 1);
  return new Uint32Array(context.getImageData(0, 0, 256, 1).data.buffer);
}

const ramp = makeRamp();
