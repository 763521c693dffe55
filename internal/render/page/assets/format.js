// Turns numbers into words, in the units that the text report uses.
/* exported bytes, duration, formatter, number, offset, timeOfDay */

// number keeps three significant digits, or all that precede the point.
function number(v) {
  return String(Math.abs(v) >= 1000 ? Math.round(v) : Number(v.toPrecision(3)));
}

function bytes(v) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const power = Math.floor(Math.log2(v || 1) / 10);
  const unit = Math.max(0, Math.min(units.length - 1, power));
  return `${number(v / 1024 ** unit)} ${units[unit]}`;
}

function duration(seconds) {
  if (seconds >= 1) return `${number(seconds)} s`;
  if (seconds >= 1e-3) return `${number(seconds * 1e3)} ms`;
  return `${number(seconds * 1e6)} µs`;
}

// offset words a time since the start of the run: in seconds for a short run, else as h:mm:ss.
function offset(data, seconds) {
  if (data.end < 600) return `${Number(seconds.toFixed(3))} s`;
  const twoDigits = n => String(Math.floor(n)).padStart(2, "0");
  const whole = `${Math.floor(seconds / 3600)}:${twoDigits(seconds / 60 % 60)}:${twoDigits(seconds % 60)}`;
  const tenths = Math.round(seconds * 10) % 10;
  return tenths && data.step < 1 ? `${whole}.${tenths}` : whole;
}

// timeOfDay words what the wall clock read at that time, in the reader's time zone.
function timeOfDay(data, seconds) {
  const clock = data.clocks?.findLast(c => c.at <= seconds);
  if (!clock) return "";
  const moment = new Date(clock.unix_ms + (seconds - clock.at) * 1000);
  const options = { hour12: false, hour: "2-digit", minute: "2-digit", second: "2-digit", timeZoneName: "short" };
  if (data.end - data.from > 12 * 3600) {
    options.month = "short";
    options.day = "numeric";
  }
  return moment.toLocaleString("en-GB", options);
}

// formatter returns the function that words a panel's values.
function formatter(unit) {
  switch (unit) {
    case "bytes": return bytes;
    case "bytes/s": return v => `${bytes(v)}/s`;
    case "share": return v => `${number(v * 100)}%`;
    case "cores":
    case "": return number;
    default: return v => `${number(v)} ${unit}`;
  }
}
