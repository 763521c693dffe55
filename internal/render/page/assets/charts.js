// Draws the JSON in #data, which plots.go describes. Users' text reaches the
// page through textContent and canvas only.
/* global uPlot, bytes, duration, formatter, number, offset, timeOfDay */
/* exported draw */

// AXIS_WIDTH suits every y axis, so that all plots line up.
const AXIS_WIDTH = 76;
const FONT = "12px system-ui, sans-serif";
const HOUR = 3600;
const TIME_STEPS = [
  0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800,
  ...[1, 2, 3, 6, 12, 24, 48, 96, 168, 336, 720, 2160, 8760].map(hours => hours * HOUR),
];
const BYTE_STEPS = Array.from({ length: 50 }, (_, power) => 2 ** power);

let data;
let allPlots = [];
// timePlots are those that share the time axis, and so zoom together.
let timePlots = [];
// zoom is the range of time in view, or null for all of it. It outlives a redraw.
let zoom = null;

function colour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

function seriesColour(i) {
  return colour(`c${i % 8}`);
}

function append(parent, tag, text = "", className = "") {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = text;
  element.className = className;
  return element;
}

function axis(options) {
  return { stroke: colour("faint"), font: FONT, grid: { stroke: colour("grid"), width: 1 }, ticks: { show: false }, ...options };
}

function wholeRange() {
  return { min: data.from, max: Math.max(data.end, data.from + data.step) };
}

// middleOf returns the time in the middle of point i.
function middleOf(i) {
  return data.from + (i + 0.5) * data.step;
}

// setZoom shows the range that was asked for, moved and sized to fit the run.
function setZoom(from, to) {
  const all = wholeRange();
  const fullWidth = all.max - all.min;
  const width = Math.min(Math.max(to - from, 4 * data.step), fullWidth);
  const min = Math.max(all.min, Math.min(from, all.max - width));
  zoom = width < fullWidth ? { min, max: min + width } : null;
  timePlots.forEach(plot => plot.setScale("x", zoom ?? all));
}

function addToolbar(parent) {
  const bar = append(parent, "div", "", "tools");
  let help = "Drag to zoom, double-click to reset.";
  if (data.step > 0.1) {
    help += ` A point is the peak of ${duration(data.step)}; a rate shows its mean, with its peak faint.`;
  }
  append(bar, "span", help, "faint");

  // from and to are shares of the range now in view.
  const buttons = [
    { text: "←", label: "earlier", from: -0.5, to: 0.5 },
    { text: "→", label: "later", from: 0.5, to: 1.5 },
    { text: "+", label: "zoom in", from: 0.25, to: 0.75 },
    { text: "−", label: "zoom out", from: -0.5, to: 1.5 },
    { text: "all", label: "show all", from: -1e9, to: 1e9 },
  ];
  for (const { text, label, from, to } of buttons) {
    const button = append(bar, "button", text);
    button.ariaLabel = label;
    button.title = label;
    button.onclick = () => {
      const { min, max } = zoom ?? wholeRange();
      setZoom(min + from * (max - min), min + to * (max - min));
    };
  }
}

// paintWarning paints a span of time red, from the top of the plot down to that height.
function paintWarning(plot, from, to, height, alpha) {
  const box = plot.bbox;
  const left = Math.round(Math.max(plot.valToPos(from, "x", true), box.left));
  const right = Math.round(Math.min(plot.valToPos(to, "x", true), box.left + box.width));
  if (right < left) return;
  plot.ctx.globalAlpha = alpha;
  plot.ctx.fillStyle = colour("bad");
  plot.ctx.fillRect(left, box.top, Math.max(right - left, 1), height);
  plot.ctx.globalAlpha = 1;
}

// paintMarks paints the stalls, and the moment at which a killed run ends.
function paintMarks(plot) {
  for (const stall of data.stalls ?? []) {
    paintWarning(plot, stall.from, stall.to, plot.bbox.height, 0.22);
    paintWarning(plot, stall.from, stall.to, 5 * devicePixelRatio, 1);
  }
  if (data.killed) {
    const thickness = (plot.scales.x.max - plot.scales.x.min) / 400;
    paintWarning(plot, data.end - thickness, data.end, plot.bbox.height, 1);
  }
}

// coverage returns, for each column of pixels, the share of its time in which a lane was open.
function coverage(plot, lane) {
  const { min, max } = plot.scales.x;
  const columns = new Float32Array(Math.round(plot.bbox.width));
  const toPixels = time => (time - min) / (max - min) * columns.length;
  const cover = (from, to, share) => {
    const left = Math.max(toPixels(from), 0);
    const right = Math.min(toPixels(to), columns.length);
    for (let x = Math.floor(left); x <= right && x < columns.length; x++) {
      const overlap = Math.min(right, x + 1) - Math.max(left, x);
      // Even the briefest phase must leave a trace.
      columns[x] += Math.max(overlap, 1e-6) * share;
    }
  };
  lane.spans?.forEach(span => cover(span.from, span.to, 1));
  lane.share?.forEach((share, i) => {
    if (share) cover(data.from + i * data.step, data.from + (i + 1) * data.step, share);
  });
  return columns;
}

// paintLane goes column by column, so that a thousand brief phases are no darker
// than their share of the time. top and bottom are shares of the plot's height.
function paintLane(plot, lane, { top, bottom, style, alpha, faintest }) {
  const box = plot.bbox;
  plot.ctx.fillStyle = style;
  coverage(plot, lane).forEach((share, x) => {
    if (!share) return;
    plot.ctx.globalAlpha = alpha * Math.max(Math.min(share, 1), faintest);
    plot.ctx.fillRect(Math.round(box.left) + x, box.top + top * box.height, 1, (bottom - top) * box.height);
  });
  plot.ctx.globalAlpha = 1;
}

function addPlot(parent, title, options, columns) {
  const figure = append(parent, "figure");
  append(figure, "h3", title);
  const plot = new uPlot({ width: figure.clientWidth, padding: [8, 30, 0, 0], ...options }, columns, figure);
  // uPlot follows only the mouse.
  plot.over.addEventListener("touchmove", event => {
    const box = plot.over.getBoundingClientRect();
    plot.setCursor({ left: event.touches[0].clientX - box.left, top: box.height / 2 }, true, true);
  }, { passive: true });
  allPlots.push(plot);
  return plot;
}

function zoomToSelection(plot) {
  const { left, width } = plot.select;
  plot.setSelect({ left: 0, width: 0 }, false);
  // The other plots copy the selection, but only the one under the mouse has an event.
  if (width > 3 && plot.cursor.event) {
    setZoom(plot.posToVal(left, "x"), plot.posToVal(left + width, "x"));
  }
}

function describeMoment(_plot, seconds) {
  if (seconds == null) return "any time";
  const wall = timeOfDay(data, seconds);
  return wall ? `${offset(data, seconds)} (${wall})` : offset(data, seconds);
}

function addTimePlot(parent, { title, height, yScale, yAxis, series, columns, paintBehind }) {
  const times = Array.from({ length: data.points }, (_, i) => Math.min(middleOf(i), data.end));
  const timeAxis = axis({ size: 24, space: 70, incrs: TIME_STEPS, values: (_, ticks) => ticks.map(t => offset(data, t)) });
  const plot = addPlot(parent, title, {
    height,
    scales: { x: { time: false, ...(zoom ?? wholeRange()) }, y: yScale },
    axes: [timeAxis, axis({ size: AXIS_WIDTH, ...yAxis })],
    series: [{ label: "at", value: describeMoment }, ...series],
    cursor: {
      y: false,
      sync: { key: "time", setSeries: false },
      drag: { setScale: false },
      points: { size: 5 },
      bind: { dblclick: () => () => setZoom(-Infinity, Infinity) },
    },
    legend: { markers: { width: 0, fill: (self, i) => self.series[i].stroke?.(self, i) } },
    hooks: { drawAxes: [paintBehind, paintMarks], setSelect: [zoomToSelection] },
  }, [times, ...columns]);
  timePlots.push(plot);
}

// textsAt returns the texts of the spans that touch point i.
function textsAt(spans, i) {
  const touches = span => span.from <= middleOf(i) + data.step / 2 && span.to >= middleOf(i) - data.step / 2;
  return (spans ?? []).filter(touches).map(span => span.text);
}

function describeLanes(_plot, _value, _series, i) {
  if (i == null) return data.killed ? "the red line is where the record ends" : "point at a phase";
  const open = data.lanes.flatMap(lane => {
    if (!lane.share) return textsAt(lane.spans, i);
    return lane.share[i] ? [`${lane.name}, ${number(lane.share[i] * 100)}% of the time`] : [];
  });
  const all = [...textsAt(data.stalls, i), ...open];
  if (all.length === 0) return "none";
  const shown = all.slice(0, 3).join("; ");
  return all.length > 3 ? `${shown}; and ${all.length - 3} more` : shown;
}

// shorten fits a name to the axis. It keeps both ends, since names often differ only in one.
function shorten(name) {
  const letters = [...name.replace(/\s/g, " ")];
  if (letters.length <= 10) return letters.join("");
  return `${letters.slice(0, 4).join("")}…${letters.slice(-5).join("")}`;
}

function addPhases(parent) {
  const count = data.lanes.length;
  addTimePlot(parent, {
    title: "Phases",
    height: 34 + 18 * count,
    yScale: { range: [0, count], dir: -1 },
    yAxis: {
      grid: { show: false },
      splits: () => data.lanes.map((_, i) => i + 0.5),
      values: () => data.lanes.map(lane => shorten(lane.name)),
    },
    // This series draws nothing. It is there for its text in the legend.
    series: [{ label: "open", value: describeLanes, paths: () => null, points: { show: false } }],
    columns: [Array(data.points).fill(null)],
    paintBehind: plot => data.lanes.forEach((lane, i) => {
      paintLane(plot, lane, { top: (i + 0.12) / count, bottom: (i + 0.88) / count, style: seriesColour(i), alpha: 1, faintest: 0.25 });
    }),
  });
}

// paintBands tints a plot with the colour of the group that was open.
function paintBands(plot) {
  data.lanes?.forEach((lane, i) => {
    if (lane.band) paintLane(plot, lane, { top: 0, bottom: 1, style: seriesColour(i), alpha: 0.1, faintest: 0 });
  });
}

// describeLine returns a line's text in the legend: its value at point i, or else its peak.
function describeLine(line, format, value, i) {
  if (i == null) {
    const peak = line.peak.reduce((most, v) => v == null ? most : Math.max(most, v), -Infinity);
    return `peak ${format(peak)}`;
  }
  if (value == null) return "–";
  return line.mean ? `${format(value)} (peak ${format(line.peak[i])})` : format(value);
}

function addPanel(parent, { title, unit, lines }) {
  const format = formatter(unit);
  const series = lines.map((line, i) => ({
    label: line.name,
    stroke: seriesColour(i),
    width: 1.5,
    points: { show: data.points < 20 },
    value: (_plot, value, _series, at) => describeLine(line, format, value, at),
  }));
  const columns = lines.map(line => line.mean ?? line.peak);

  // Where a line shows a mean, its peak is drawn too, half transparent.
  lines.forEach((line, i) => {
    if (!line.mean) return;
    series.push({ class: "quiet", stroke: `${seriesColour(i)}70`, points: { show: false } });
    columns.push(line.peak);
  });
  if (title === "Memory" && data.limit) {
    series.push({ label: "limit", stroke: colour("bad"), dash: [6, 4], points: { show: false }, value: () => bytes(data.limit) });
    columns.push(Array(data.points).fill(data.limit));
  }

  const range = (_plot, min, max) => {
    const top = unit === "share" || !(max > 0) ? 1 : max * 1.08;
    return [Math.min(min ?? 0, 0), top];
  };
  const yAxis = { space: 24, values: (_, ticks) => ticks.map(format) };
  if (unit.startsWith("bytes")) yAxis.incrs = BYTE_STEPS;

  addTimePlot(parent, {
    title: unit === "cores" ? `${title}, in cores` : title,
    height: 130,
    yScale: { range },
    yAxis,
    series,
    columns,
    paintBehind: paintBands,
  });
}

// addHistogram draws bin i at x = i, so its edges are at i - 0.5 and i + 0.5.
function addHistogram(parent, { title, edges, counts }) {
  const most = Math.max(...counts);
  // Beside a tall peak, the tail shows only on a log scale.
  const logScale = most > 500;

  const timeAxis = axis({
    size: 24,
    values: (_, ticks) => ticks.map(x => duration(edges[Math.round(x + 0.5)])),
    splits: plot => {
      const every = Math.ceil(edges.length * 80 / plot.width);
      return edges.map((_, i) => i - 0.5).filter((_, i) => i % every === 0);
    },
  });
  const countAxis = axis({ size: AXIS_WIDTH, space: 24, values: (_, ticks) => ticks.map(v => Number.isInteger(v) ? number(v) : "") });
  if (logScale) {
    countAxis.filter = (_, ticks) => ticks;
    countAxis.splits = () => Array.from({ length: 11 }, (_, power) => 10 ** power).filter(v => v < most * 2);
  }

  const between = (from, to) => `${duration(from)} to ${duration(to)}`;
  const total = counts.reduce((sum, count) => sum + count);
  addPlot(parent, logScale ? `${title}, log scale` : title, {
    height: 150,
    cursor: { y: false, drag: { x: false }, points: { show: false } },
    scales: {
      x: { time: false, range: [-0.5, counts.length - 0.5] },
      y: logScale ? { distr: 3, range: [0.5, most * 2] } : { range: [0, most * 1.08] },
    },
    axes: [timeAxis, countAxis],
    legend: { markers: { show: false } },
    series: [
      { label: "from", value: (_, i) => i == null ? between(edges[0], edges.at(-1)) : between(edges[i], edges[i + 1]) },
      {
        label: "count",
        fill: seriesColour(0),
        width: 0,
        points: { show: false },
        paths: uPlot.paths.bars({ size: [0.9] }),
        value: (_plot, count, _series, i) => String(i == null ? total : count ?? 0),
      },
    ],
  }, [counts.map((_, i) => i), counts.map(count => count || null)]);
}

// draw draws every chart anew. If it is given a new <main>, that takes the old one's place first.
function draw(newMain) {
  const scrolled = scrollY;
  allPlots.forEach(plot => plot.destroy());
  allPlots = [];
  timePlots = [];
  if (newMain) document.querySelector("main").replaceWith(newMain);
  data = JSON.parse(document.getElementById("data").textContent);

  const timeline = document.getElementById("timeline");
  timeline.replaceChildren();
  if (data.panels || data.lanes) addToolbar(timeline);
  if (data.lanes) addPhases(timeline);
  data.panels?.forEach(panel => addPanel(timeline, panel));

  const distributions = document.getElementById("distributions");
  distributions.replaceChildren();
  data.histograms?.forEach(histogram => addHistogram(distributions, histogram));

  // The grid gives each figure its final width only once all of them are in it.
  allPlots.forEach(plot => plot.setSize({ width: plot.root.parentNode.clientWidth, height: plot.height }));
  queueMicrotask(() => scrollTo(scrollX, scrolled));
}
