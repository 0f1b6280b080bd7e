// The scene's wall clock. A "wall time" is text like 2026-04-07T14:05, which the service reads in
// the scene's time zone. Sums on it go by the calendar, so a day may have 23 or 25 hours.

const asIfUtc = (wall) => Date.parse(`${wall}Z`);

export const MINUTES_A_DAY = 1440;
export const seconds = (stamp) => Date.parse(stamp) / 1000;
export const minutesBetween = (from, to) => (asIfUtc(to) - asIfUtc(from)) / 60_000;
export const startOfDay = (wall) => `${wall.slice(0, 10)}T00:00`;

export function later(wall, minutes) {
  return new Date(asIfUtc(wall) + 60_000 * minutes).toISOString().slice(0, 16);
}

export class Calendar {
  constructor(timeZone) {
    const format = (options, locale = []) =>
      new Intl.DateTimeFormat(locale, { ...options, timeZone });
    const day = { weekday: "short", day: "numeric", month: "short" };
    this.timeZone = timeZone;
    this.formats = {
      wall: format({ dateStyle: "short", timeStyle: "medium" }, "sv"), // which is ISO 8601's order
      time: format({ timeStyle: "short" }),
      date: format({ day: "numeric", month: "short" }),
      month: format({ month: "short" }),
      day: format(day),
      moment: format({ ...day, hour: "2-digit", minute: "2-digit" }),
    };
  }

  say(form, time) {
    return this.formats[form].format(1000 * time);
  }

  wall(time) {
    return this.say("wall", time).replace(" ", "T");
  }
}
