// The history view. The address holds all that the user has chosen, so any view has a link.

import { Calendar, MINUTES_A_DAY, later, minutesBetween, seconds, startOfDay } from "./calendar.js";
import { Chart } from "./charts.js";
import { get } from "./connection.js";
import { linkViews, showProblems, startHeader } from "./header.js";
import { loadPlan } from "./layout.js";
import { $, crossings, duration, setText, showBanner, showRows, showScenes } from "./panel.js";
import { PastFloor } from "./past-floor.js";
import { watchTheme } from "./theme.js";

const REFRESH_MS = 30_000;
const MAX_PERIODS = 10_000; // in a chart
const MAX_OUTAGES = 20;
const MINUTES = { minute: 1, hour: 60, day: MINUTES_A_DAY };

const chosen = () => Object.fromEntries(new URLSearchParams(location.search));
let shown = null; // the answers to the latest choice
let asked = 0;

export const floor = new PastFloor({
  onMoment: (time) => history.replaceState(null, "", linkTo(time)),
  onLevel: (level) => history.replaceState(null, "", address({ level })),
  linkTo,
  resolve: (wall) => choose({ at: wall, ...(within(wall) ? {} : days(wall, 1)) }),
  onError: fail,
});
const charts = ["footfall", "occupancy", "stay"].map(
  (id) =>
    new Chart($(`#${id}`), {
      onZoom: (...times) => {
        const [from, to] = times.map((time) => shown.calendar.wall(time).slice(0, 16));
        choose({ from, to: later(to, 1), by: null, at: null });
      },
      onPick: (time) => floor.canPlay(time) && floor.rest(Math.round(time)),
    }),
);

function address(changes) {
  const entries = Object.entries({ ...chosen(), ...changes }).filter(([, value]) => value);
  return `?${new URLSearchParams(entries)}`;
}

function linkTo(time) {
  const at = time === null ? null : new Date(1000 * Math.floor(time)).toISOString();
  return address(at ? { scene: shown.scene, ...shown.range, at } : { at });
}

function choose(changes) {
  history.pushState(null, "", address(changes));
  load();
}

function within(wall) {
  return shown.range.from <= wall && wall < shown.range.to;
}

// So many whole days, the last of which holds this wall time.
function days(wall, count) {
  const to = later(startOfDay(wall), MINUTES_A_DAY);
  return { from: later(to, -count * MINUTES_A_DAY), to, by: null };
}

async function load(refreshing = false) {
  const turn = ++asked;
  document.body.setAttribute("aria-busy", !refreshing);
  try {
    const answers = await ask(chosen());
    if (turn !== asked) return;
    if (answers.plan !== shown?.plan) floor.setPlan(answers.plan);
    shown = answers;
    show();
    if (!refreshing) {
      floor.playing = null;
      floor.seek(answers.moment);
    }
  } catch (error) {
    if (turn === asked) fail(error);
  }
  if (turn === asked) document.body.setAttribute("aria-busy", false);
}

function fail(error) {
  showProblems([{ detail: error.detail ?? "The service does not answer. Trying again soon…" }]);
  document.body.dataset.stale = "";
}

async function ask(choice) {
  const [scenes, health] = await Promise.all([get("api/scenes"), get("api/health")]);
  const scene = choice.scene ?? scenes[0]?.uid;
  showScenes(
    scenes.map(({ uid, name }) => [uid, name]),
    scene,
  );
  const path = `api/scenes/${encodeURIComponent(scene)}/history`;
  const extent = await get(`${path}/extent`);
  const plan = scene === shown?.scene ? shown.plan : await loadPlan(scene);
  const calendar = new Calendar(extent.time_zone);
  const at = choice.at && (await get(`${path}/outages`, { from: choice.at })).from;
  const range = await chosenRange(choice, path, extent, at, calendar);
  const by = periodFor(range, choice.by);
  const query = { ...range, ...(choice.category && { category: choice.category }) };
  const [totals, heat, outages] = await Promise.all([
    get(path, { ...query, by: "total" }),
    get(`${path}/heat`, range),
    get(`${path}/outages`, range),
  ]);
  const zones = chartedZones(totals.rows, choice.zone);
  const uids = new Set(zones.filter(Boolean).map(({ zone }) => zone));
  const { rows } = await get(path, [
    ...Object.entries({ ...query, by }),
    ...[...uids].map((uid) => ["zone", uid]),
  ]);
  const csv = `${path}?${new URLSearchParams({ ...query, by, format: "csv" })}`;
  const about = { scene, health, extent, plan, calendar, range, by, csv };
  return { ...about, totals, heat, outages, zones, rows, moment: at ? seconds(at) : null };
}

// Unless one is chosen: a linked moment's day, or the latest week, or day if there is no more.
async function chosenRange({ from, to }, path, { first, last }, at, calendar) {
  if (from || to) {
    const resolved = await get(`${path}/outages`, { ...(from && { from }), ...(to && { to }) });
    return { from: resolved.from.slice(0, 16), to: resolved.to.slice(0, 16) };
  }
  const newest = calendar.wall(last ? seconds(last) - 1 : Date.now() / 1000);
  const range = at ? days(at, 1) : days(newest, first && first < startOfDay(newest) ? 7 : 1);
  return { from: range.from, to: range.to };
}

function fits({ from, to }, by) {
  return minutesBetween(from, to) / MINUTES[by] <= MAX_PERIODS;
}

function periodFor(range, wanted) {
  const minutes = minutesBetween(range.from, range.to);
  if (fits(range, wanted)) return wanted;
  return minutes <= 360 ? "minute" : minutes <= 8 * MINUTES_A_DAY ? "hour" : "day";
}

// Each chart shows the selected zone if that has its quantity, and otherwise the first that does.
function chartedZones(zones, selected) {
  const pick = (...kinds) =>
    zones.find((zone) => key(zone) === selected && kinds.includes(zone.kind)) ??
    kinds.map((kind) => zones.find((zone) => zone.kind === kind)).find(Boolean);
  return [pick("tripwire", "region"), pick("scene", "region"), pick("region")];
}

const key = ({ kind, zone }) => `${kind}/${zone}`;
const nameOf = ({ kind, name }) => (kind === "scene" ? "Whole floor" : name);

function show() {
  const { scene, health, extent, calendar, totals, plan } = shown;
  delete document.body.dataset.stale;
  document.title = `${plan.layout.name} · history · floortrack`;
  linkViews(scene);
  setText($("#time-zone"), `Times in ${extent.time_zone}`);
  showProblems(health.problems.filter((problem) => (problem.scene ?? scene) === scene));
  const simulated = seconds(extent.simulated_until);
  showBanner(
    "#simulated",
    seconds(totals.from) < simulated &&
      `Simulated: everything before ${calendar.say("moment", simulated)} is made up for the demo.`,
  );
  showRange();
  showCharts();
  showZones();
  showOutages();
  const watched = totals.rows.some(({ coverage }) => coverage > 0);
  floor.setRange(shown.heat, extent, calendar, watched, chosen().level);
}

function showRange() {
  const { range, by, csv, extent } = shown;
  for (const end of ["from", "to"])
    if (document.activeElement !== $(`#${end}`)) $(`#${end}`).value = range[end];
  const length = minutesBetween(range.from, range.to) / MINUTES_A_DAY;
  for (const button of $("#lengths").children)
    button.setAttribute("aria-pressed", +button.dataset.days === length);
  for (const option of $("#by").options) option.disabled = !fits(range, option.value);
  $("#by").value = by;
  const categories = extent.categories.map((name) => new Option(name, name));
  $("#category").replaceChildren(new Option("All categories", ""), ...categories);
  Object.assign($("#category"), { value: chosen().category ?? "", hidden: categories.length < 2 });
  $("#csv").href = csv;
}

function showCharts() {
  const { zones, rows, by, calendar, extent } = shown;
  const until = Math.max(Date.now() / 1000 - 5, seconds(extent.last) || 0);
  charts.forEach((chart, i) => {
    const own = zones[i] ? rows.filter((row) => key(row) === key(zones[i])) : [];
    chart.show(own, { name: zones[i] && nameOf(zones[i]), by, calendar, until });
  });
}

function showZones() {
  const number = (value) => value.toLocaleString([], { maximumFractionDigits: 1 });
  const list = (section, kind, describe) => {
    const zones = shown.totals.rows.filter((zone) => zone.kind === kind);
    showRows(section, "#button-row", zones, (row, zone) => {
      row.dataset.key = key(zone);
      row.setAttribute("aria-pressed", key(zone) === chosen().zone);
      const known = (zone.peak_occupancy ?? zone.forward) !== null;
      return [nameOf(zone), ...(known ? describe(zone) : ["No data", "–"])];
    });
  };
  const watched = ({ coverage }) => `watched ${number(Math.max(100 * coverage, 0.1))} % of the time`;
  list("#whole", "scene", (zone) => [watched(zone), `peak ${number(zone.peak_occupancy)}`]);
  list("#regions", "region", ({ entries, peak_occupancy, p50_dwell_s }) => {
    const stay = p50_dwell_s === null ? "" : ` · median stay ${duration(p50_dwell_s)}`;
    return [`peak ${number(peak_occupancy)}${stay}`, number(entries)];
  });
  list("#tripwires", "tripwire", (zone) => {
    const wire = shown.plan.layout.tripwires.find(({ id }) => id === zone.zone);
    return wire
      ? [crossings(wire, zone), number(zone.forward + zone.backward)]
      : ["no longer in the scene", number(zone.forward + zone.backward)];
  });
}

function showOutages() {
  const { outages, calendar, plan } = shown;
  const length = ({ start, end }) => seconds(end) - seconds(start);
  const longest = outages.rows.toSorted((a, b) => length(b) - length(a)).slice(0, MAX_OUTAGES);
  const some = longest.length < outages.rows.length;
  setText($("#outages h2"), some ? `Longest of ${outages.rows.length} outages` : "Outages");
  longest.sort((a, b) => seconds(a.start) - seconds(b.start));
  showRows("#outages", "#row", longest, (_, outage) => {
    const camera = plan.layout.cameras.find(({ id }) => id === outage.camera)?.name ?? outage.camera;
    const since = `from ${calendar.say("moment", seconds(outage.start))}`;
    return [camera ? `Camera ${camera}` : "Nothing tracked", since, duration(length(outage))];
  });
}

function listen() {
  const on = (selector, type, action) =>
    $(selector).addEventListener(type, (event) => shown && action(event.target));
  const setRange = (range) => choose({ ...range, at: null });
  const move = (sign) => {
    const { from, to } = shown.range;
    const minutes = sign * minutesBetween(from, to);
    setRange({ from: later(from, minutes), to: later(to, minutes) });
  };
  on("#earlier", "click", () => move(-1));
  on("#later", "click", () => move(1));
  on("#lengths", "click", ({ dataset }) => {
    if (dataset.days) setRange(days(later(shown.range.to, -1), +dataset.days));
  });
  on("#ends", "change", () => {
    const [from, to] = [$("#from").value, $("#to").value];
    if (from >= "1900" && from < to) setRange({ from, to, by: null });
  });
  on("#by", "change", ({ value }) => choose({ by: value }));
  on("#category", "change", ({ value }) => choose({ category: value }));
  on("aside", "click", (target) => {
    const zone = target.closest("button")?.dataset.key;
    if (zone) choose({ zone });
  });
  $("#scenes").addEventListener("change", ({ target }) =>
    choose({ scene: target.value, level: null, zone: null, category: null, at: null }),
  );
  addEventListener("popstate", () => load());
}

startHeader();
watchTheme($("#theme"), () => {
  if (shown) showCharts();
  floor.redraw(true);
});
listen();
load();
setInterval(() => document.hidden || load(!!shown), REFRESH_MS);
