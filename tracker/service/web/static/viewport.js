// Pan and zoom. The world is in metres with y up; the screen is in CSS pixels with y down.
// Coordinates are converted here, not by the canvas, whose single precision fails on map grids.

const MIN_SCALE = 0.05;
const MAX_SCALE = 600;
const TAP_PIXELS = 5;

export class Viewport {
  centre = [0, 0];
  scale = 40; // pixels a metre
  width = 1;
  height = 1;
  home = [0, 0, 10, 10]; // min x, min y, max x, max y
  atHome = true;

  // `onGrab` may take a drag over, by returning its `move`, and optionally `drop` and `release`.
  // `margins` are the pixels that fitting leaves at the sides, the top and the bottom.
  constructor(element, { onChange, onTap, onGrab }, margins = [56, 76, 44]) {
    Object.assign(this, { element, onChange, margins });
    this.listenToPointers(onTap, onGrab);
    element.addEventListener("keydown", (event) => this.key(event));
    element.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
    new ResizeObserver(() => this.resize()).observe(element);
  }

  x(metres) {
    return this.width / 2 + (metres - this.centre[0]) * this.scale;
  }

  y(metres) {
    return this.height / 2 - (metres - this.centre[1]) * this.scale;
  }

  toScreen = ([x, y]) => [this.x(x), this.y(y)];

  toWorld(x, y) {
    const [cx, cy] = this.centre;
    return [cx + (x - this.width / 2) / this.scale, cy - (y - this.height / 2) / this.scale];
  }

  // 1, 2 or 5 times a power of ten, in metres, that is at least so many pixels long.
  roundLength(pixels) {
    const power = 10 ** Math.floor(Math.log10(pixels / this.scale));
    return power * [1, 2, 5, 10].find((factor) => factor * power * this.scale >= pixels);
  }

  setHome(bounds) {
    this.home = bounds;
    if (this.atHome) this.fit();
  }

  fit() {
    const [x0, y0, x1, y1] = this.home;
    [this.width, this.height] = [this.element.clientWidth, this.element.clientHeight];
    const [[, top, bottom], side] = [this.margins, Math.min(this.margins[0], this.width / 14)];
    const across = (this.width - 2 * side) / Math.max(x1 - x0, 2);
    const down = (this.height - top - bottom) / Math.max(y1 - y0, 2);
    this.scale = Math.max(Math.min(across, down), MIN_SCALE);
    this.centre = [(x0 + x1) / 2, (y0 + y1) / 2 + (top - bottom) / 2 / this.scale];
    this.atHome = true;
    this.onChange();
  }

  // The centre and the scale as text, for an address; empty while the whole scene is fitted.
  get place() {
    const numbers = [...this.centre.map((metres) => metres.toFixed(2)), this.scale.toPrecision(4)];
    return this.atHome ? "" : numbers.map(Number).join("_");
  }

  set place(text) {
    const [x, y, scale] = text.split("_").map(Number);
    if (!Number.isFinite(x + y) || !(scale >= MIN_SCALE && scale <= MAX_SCALE)) return;
    Object.assign(this, { centre: [x, y], scale, atHome: false });
  }

  pan(dx, dy) {
    this.centre = this.toWorld(this.width / 2 - dx, this.height / 2 - dy);
    this.atHome = false;
    this.onChange();
  }

  zoom(factor, x = this.width / 2, y = this.height / 2) {
    const [worldX, worldY] = this.toWorld(x, y);
    this.scale = Math.min(Math.max(this.scale * factor, MIN_SCALE), MAX_SCALE);
    this.pan(x - this.x(worldX), y - this.y(worldY));
  }

  resize() {
    this.width = this.element.clientWidth;
    this.height = this.element.clientHeight;
    if (this.atHome) this.fit();
    else this.onChange();
  }

  wheel(event) {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
    this.zoom(Math.exp(-pixels * (event.ctrlKey ? 0.01 : 0.002)), event.offsetX, event.offsetY);
  }

  key(event) {
    const action = {
      ArrowLeft: () => this.pan(60, 0),
      ArrowRight: () => this.pan(-60, 0),
      ArrowUp: () => this.pan(0, 60),
      ArrowDown: () => this.pan(0, -60),
      "+": () => this.zoom(1.5),
      "=": () => this.zoom(1.5),
      "-": () => this.zoom(1 / 1.5),
      0: () => this.fit(),
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  }

  listenToPointers(onTap, onGrab) {
    const pointers = new Map();
    let [travelled, held] = [0, null];
    const letGo = async (dropped) => {
      const drag = held;
      held = null;
      if (dropped) await drag?.drop?.();
      drag?.release?.();
    };
    const on = (type, listener) => this.element.addEventListener(type, listener);
    on("pointerdown", (event) => {
      if (event.button !== 0) return;
      this.element.setPointerCapture(event.pointerId);
      pointers.set(event.pointerId, [event.offsetX, event.offsetY]);
      travelled = pointers.size > 1 ? Infinity : 0;
      if (pointers.size > 1) letGo(false);
      else held = onGrab?.(event.offsetX, event.offsetY);
    });
    on("pointermove", ({ pointerId, offsetX: x, offsetY: y }) => {
      if (!pointers.has(pointerId)) return;
      const [fromX, fromY] = pointers.get(pointerId);
      pointers.set(pointerId, [x, y]);
      travelled += Math.hypot(x - fromX, y - fromY);
      const other = [...pointers].find(([id]) => id !== pointerId)?.[1];
      if (other) {
        const apart = (px, py) => Math.max(Math.hypot(px - other[0], py - other[1]), 1);
        this.zoom(apart(x, y) / apart(fromX, fromY), ...other);
      } else if (travelled > TAP_PIXELS && held) held.move(x, y);
      else if (travelled > TAP_PIXELS) this.pan(x - fromX, y - fromY);
    });
    on("pointerup", (event) => {
      if (!pointers.delete(event.pointerId)) return;
      letGo(travelled > TAP_PIXELS);
      if (travelled <= TAP_PIXELS) onTap(event.offsetX, event.offsetY);
    });
    on("pointercancel", (event) => pointers.delete(event.pointerId) && letGo(false));
  }
}

export function boundsOf(points) {
  const bounds = [Infinity, Infinity, -Infinity, -Infinity];
  for (const point of points) {
    for (const axis of [0, 1]) {
      bounds[axis] = Math.min(bounds[axis], point[axis]);
      bounds[axis + 2] = Math.max(bounds[axis + 2], point[axis]);
    }
  }
  return bounds;
}
