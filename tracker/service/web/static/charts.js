// Charts of history's rows, drawn by uPlot. A period with no data is hatched, never drawn as zero.

/* global uPlot */

import { seconds } from "./calendar.js";
import { duration } from "./panel.js";
import { colours, font } from "./theme.js";

const DAY_S = 86_400;
const WHOLLY_WATCHED = 0.98;
const WHOLE_NUMBERS = [0, 1, 2, 3, 4, 5, 6, 7].flatMap((k) => [1, 2, 5].map((m) => m * 10 ** k));
const DURATIONS = [1, 2, 5, 10, 20, 60, 120, 300, 600, 1200, 3600, 7200, 21_600, DAY_S];

const number = (value) => value.toLocaleString([], { maximumFractionDigits: 1 });
const faded = (colour, alpha) => colour.replace(")", `, ${alpha})`);
const bars = (key, label, colour, align) => ({
  key,
  label,
  fill: colour,
  width: 0,
  paths: uPlot.paths.bars({ size: [align ? 0.44 : 0.9, 40], align }),
  points: { show: false },
});
const line = (key, label, colour) => ({
  key,
  label,
  stroke: colour,
  width: 1.75,
  points: { size: 4, fill: colour, filter: withoutNeighbours },
});

const CHARTS = {
  footfall: ({ kind }) =>
    kind === "tripwire"
      ? {
          title: "Footfall",
          series: [
            bars("forward", "Along the arrowhead", colours.muted, -1),
            bars("backward", "Against it", colours.wire, 1),
          ],
        }
      : {
          title: "Footfall",
          series: [
            bars("entries", "Entries", colours.region, -1),
            bars("exits", "Exits", colours.muted, 1),
          ],
        },
  occupancy: () => ({
    title: "Occupancy",
    series: [
      bars("peak_occupancy", "Peak", faded(colours.accent, 0.3), 0),
      line("mean_occupancy", "Mean", colours.accent),
    ],
  }),
  stay: () => ({
    title: "Length of stay",
    say: duration,
    steps: DURATIONS,
    series: [
      line("p50_dwell_s", "Median", colours.region),
      line("p90_dwell_s", "90th percentile", colours.wire),
      line("p95_dwell_s", "95th", faded(colours.muted, 0.7)),
    ],
  }),
};

export class Chart {
  plot = null;

  // `onZoom` takes two times in seconds, and `onPick` one.
  constructor(figure, { onZoom, onPick }) {
    Object.assign(this, { figure, onZoom, onPick, area: figure.lastElementChild });
    new ResizeObserver(() => this.plot?.setSize(this.size())).observe(this.area);
  }

  size() {
    return { width: this.area.clientWidth, height: this.area.clientHeight };
  }

  // The rows are one zone's. `until` is where the future, which is not missing data, begins.
  show(rows, { name, by, calendar, until }) {
    this.plot?.destroy();
    this.plot = null;
    this.figure.hidden = !rows.length;
    if (!rows.length) return;
    const { title, series, say = number, steps = WHOLE_NUMBERS } = CHARTS[this.figure.id](rows[0]);
    const periods = rows.map((row) => [seconds(row.start), seconds(row.end), row.coverage]);
    const caption = this.figure.firstElementChild;
    caption.firstElementChild.textContent = `${title} · ${name}`;
    const axis = { stroke: colours.muted, font: font(11.5, 400), ticks: { show: false } };
    const grid = { stroke: colours.line, width: 1 };
    const options = {
      ...this.size(),
      padding: [8, 22, 0, 0],
      tzDate: (time) => uPlot.tzDate(new Date(1000 * time), calendar.timeZone),
      legend: { mount: (_, legend) => caption.append(legend), markers: { width: 0, fill: mark } },
      cursor: { y: false, sync: { key: "history" }, drag: { setScale: false, dist: 8 } },
      scales: {
        x: { range: () => [periods[0][0], periods.at(-1)[1]] },
        y: { range: (_, __, most) => [0, 1.05 * Math.max(most ?? 0, 1)] },
      },
      axes: [
        { ...axis, grid, size: 28, gap: 9, space: 70, values: tickNames(calendar) },
        { ...axis, grid, size: 54, space: 28, incrs: steps, values: (_, ticks) => ticks.map(say) },
      ],
      series: [
        { value: (_, __, ___, i) => (i == null ? "" : periodName(periods[i], by, calendar)) },
        ...series.map((one) => ({
          ...one,
          value: (_, value, __, i) => (value != null ? say(value) : i == null ? "" : "–"),
        })),
      ],
      hooks: {
        drawClear: [(plot) => shadeGaps(plot, periods, until)],
        setSelect: [(plot) => this.zoom(plot)],
      },
    };
    const middles = periods.map(([start, end]) => (start + end) / 2);
    const data = [middles, ...series.map(({ key }) => rows.map((row) => row[key]))];
    const plot = (this.plot = new uPlot(options, data, this.area));
    plot.over.addEventListener("click", () => this.onPick(plot.posToVal(plot.cursor.left, "x")));
  }

  zoom(plot) {
    const { left, width } = plot.select;
    if (width && plot.cursor.event)
      this.onZoom(plot.posToVal(left, "x"), plot.posToVal(left + width, "x"));
  }
}

function mark(plot, index) {
  const { fill, stroke } = plot.series[index];
  return fill(plot, index) ?? stroke(plot, index);
}

// A line does not show a value that has none on either side, so those get points.
function withoutNeighbours(plot, index, showsAll) {
  const values = plot.data[index];
  const alone = (i) => values[i] != null && values[i - 1] == null && values[i + 1] == null;
  return showsAll ? null : [...values.keys()].filter(alone);
}

function tickNames(calendar) {
  return (_, ticks, __, ___, step) =>
    ticks.map((time) => {
      if (step >= 28 * DAY_S) return calendar.say("month", time);
      const midnight = calendar.wall(time).endsWith("00:00:00");
      return calendar.say(step >= DAY_S || midnight ? "date" : "time", time);
    });
}

function periodName([start, , coverage], by, calendar) {
  const watched = coverage ? `, ${Math.ceil(100 * coverage)} % watched` : ", no data";
  const name = calendar.say(by === "day" ? "day" : "moment", start);
  return coverage < WHOLLY_WATCHED ? name + watched : name;
}

function shadeGaps(plot, periods, until) {
  const { ctx: context, bbox } = plot;
  const [missing, partial] = [new Path2D(), new Path2D()];
  for (const [start, end, coverage] of periods) {
    const past = Math.min(end, until);
    if (past <= start || coverage * (end - start) >= WHOLLY_WATCHED * (past - start)) continue;
    const [left, right] = [start, past].map((time) => Math.round(plot.valToPos(time, "x", true)));
    (coverage ? partial : missing).rect(left, bbox.top, Math.max(right - left, 1), bbox.height);
  }
  context.save();
  context.fillStyle = faded(colours.warn, 0.2);
  context.fill(partial);
  context.clip(missing);
  context.beginPath();
  for (let x = bbox.left - bbox.height; x < bbox.left + bbox.width; x += 7 * devicePixelRatio) {
    context.moveTo(x, bbox.top + bbox.height);
    context.lineTo(x + bbox.height, bbox.top);
  }
  Object.assign(context, { strokeStyle: faded(colours.muted, 0.45), lineWidth: devicePixelRatio });
  context.stroke();
  context.restore();
}
