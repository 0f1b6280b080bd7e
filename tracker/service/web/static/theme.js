// Light or dark, and the style sheet's colours in a form that a canvas accepts.

const NAMES = [
  "surface",
  "floor",
  "line",
  "text",
  "muted",
  "accent",
  "region",
  "wire",
  "good",
  "warn",
  "bad",
];
const TRACKS = {
  light: [
    "#2563eb",
    "#db2777",
    "#16a34a",
    "#ea580c",
    "#7c3aed",
    "#0891b2",
    "#dc2626",
    "#65a30d",
    "#c026d3",
    "#4f46e5",
  ],
  dark: [
    "#60a5fa",
    "#f472b6",
    "#4ade80",
    "#fb923c",
    "#a78bfa",
    "#22d3ee",
    "#f87171",
    "#a3e635",
    "#e879f9",
    "#facc15",
  ],
};
const root = document.documentElement;
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

export const TRACK_COLOURS = TRACKS.light.length;
export const colours = {};

export function font(size, weight = 600) {
  return `${weight} ${size}px ${colours.family}`;
}

function read() {
  const probe = document.head.appendChild(document.createElement("meta"));
  for (const name of NAMES) {
    probe.style.color = `var(--${name})`;
    colours[name] = getComputedStyle(probe).color;
  }
  probe.remove();
  colours.dark = root.dataset.theme ? root.dataset.theme === "dark" : systemIsDark.matches;
  colours.tracks = colours.dark ? TRACKS.dark : TRACKS.light;
  colours.family = getComputedStyle(root).fontFamily;
}

export function watchTheme(button, onChange) {
  const apply = () => {
    if (localStorage.floortrackTheme) root.dataset.theme = localStorage.floortrackTheme;
    read();
    onChange();
  };
  button.addEventListener("click", () => {
    localStorage.floortrackTheme = colours.dark ? "light" : "dark";
    apply();
  });
  systemIsDark.addEventListener("change", apply);
  apply();
}
