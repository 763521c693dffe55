// Draws the JSON in #data, which plots.go describes. Users' text reaches the
// page through textContent and canvas only.
"use strict";
(() => {
  const AXIS = 76; // wide enough for every y axis, so that all plots line up
  const FONT = "12px system-ui, sans-serif";
  let data, plots = [], timed = [], zoom = null, dragging = false;

  const colour = name => getComputedStyle(document.documentElement).getPropertyValue("--" + name).trim();
  const series = i => colour("c" + i % 8);
  function add(parent, tag, text, className) {
    const e = parent.appendChild(document.createElement(tag));
    if (text) e.textContent = text;
    if (className) e.className = className;
    return e;
  }

  const number = v => String(Math.abs(v) >= 1000 ? Math.round(v) : +v.toPrecision(3));
  function bytes(v) {
    const i = Math.max(0, Math.min(4, Math.floor(Math.log2(v || 1) / 10)));
    return number(v / 1024 ** i) + " " + ["B", "KiB", "MiB", "GiB", "TiB"][i];
  }
  const duration = s => s >= 1 ? number(s) + " s" : s >= 1e-3 ? number(s * 1e3) + " ms" : number(s * 1e6) + " µs";
  function clock(s) {
    if (data.end < 600) return +s.toFixed(3) + " s";
    const two = n => String(Math.floor(n)).padStart(2, "0");
    const tenths = Math.round(s * 10) % 10;
    return `${Math.floor(s / 3600)}:${two(s / 60 % 60)}:${two(s % 60)}` + (tenths && data.step < 1 ? "." + tenths : "");
  }
  const formatter = unit => ({
    "bytes": bytes, "bytes/s": v => bytes(v) + "/s", "share": v => number(v * 100) + "%", "cores": number, "": number,
  })[unit] ?? (v => number(v) + " " + unit);

  const axis = more => ({ stroke: colour("faint"), font: FONT, grid: { stroke: colour("grid"), width: 1 }, ticks: { show: false }, ...more });
  const timeSteps = [0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800,
    ...[1, 2, 3, 6, 12, 24, 48, 96, 168, 336, 720, 2160, 8760].map(h => h * 3600)];
  const byteSteps = Array.from({ length: 50 }, (_, i) => 2 ** i);
  const whole = () => ({ min: data.from, max: Math.max(data.end, data.from + data.step) });

  function setZoom(min, max) {
    const all = whole(), width = Math.min(Math.max(max - min, 4 * data.step), all.max - all.min);
    min = Math.max(all.min, Math.min(min, all.max - width));
    zoom = width < all.max - all.min ? { min, max: min + width } : null;
    timed.forEach(u => u.setScale("x", zoom ?? all));
  }

  function tools(parent) {
    const bar = add(parent, "div", "", "tools");
    const merged = data.step > 0.1 ? ` A point is the peak of ${duration(data.step)}; a rate shows its mean, with its peak faint.` : "";
    add(bar, "span", "Drag to zoom, double-click to reset." + merged, "faint");
    for (const [text, label, from, to] of [["←", "earlier", -0.5, 0.5], ["→", "later", 0.5, 1.5],
      ["+", "zoom in", 0.25, 0.75], ["−", "zoom out", -0.5, 1.5], ["all", "show all", -1e9, 1e9]]) {
      const button = add(bar, "button", text);
      button.ariaLabel = button.title = label;
      button.onclick = () => {
        const { min, max } = zoom ?? whole();
        setZoom(min + from * (max - min), min + to * (max - min));
      };
    }
  }

  // fill paints a span of time, between two shares of the plot's height.
  function fill(u, from, to, top, bottom, style, alpha) {
    const { left, width, height } = u.bbox;
    const x0 = Math.max(u.valToPos(from, "x", true), left), x1 = Math.min(u.valToPos(to, "x", true), left + width);
    if (x1 < x0) return;
    u.ctx.globalAlpha = alpha;
    u.ctx.fillStyle = style;
    u.ctx.fillRect(Math.round(x0), u.bbox.top + top * height, Math.max(Math.round(x1) - Math.round(x0), 1), (bottom - top) * height);
    u.ctx.globalAlpha = 1;
  }

  // A lane is painted pixel by pixel, so that a thousand brief phases are no darker than their share.
  function paintLane(u, lane, top, bottom, style, alpha, least) {
    const { min, max } = u.scales.x, pixels = Math.round(u.bbox.width), cover = new Float32Array(pixels);
    const mark = (from, to, share) => {
      const a = Math.max((from - min) / (max - min) * pixels, 0), b = Math.min((to - min) / (max - min) * pixels, pixels);
      for (let x = Math.floor(a); x <= b && x < pixels; x++) cover[x] += Math.max(Math.min(b, x + 1) - Math.max(a, x), 1e-6) * share;
    };
    lane.spans?.forEach(s => mark(s.from, s.to, 1));
    lane.share?.forEach((share, i) => share && mark(data.from + i * data.step, data.from + (i + 1) * data.step, share));
    u.ctx.fillStyle = style;
    cover.forEach((share, x) => {
      u.ctx.globalAlpha = share && alpha * Math.max(Math.min(share, 1), least);
      u.ctx.fillRect(Math.round(u.bbox.left) + x, u.bbox.top + top * u.bbox.height, 1, (bottom - top) * u.bbox.height);
    });
    u.ctx.globalAlpha = 1;
  }

  function marks(u) {
    data.stalls?.forEach(s => {
      fill(u, s.from, s.to, 0, 1, colour("bad"), 0.22);
      fill(u, s.from, s.to, 0, 5 * devicePixelRatio / u.bbox.height, colour("bad"), 1);
    });
    if (data.killed) fill(u, data.end - (u.scales.x.max - u.scales.x.min) / 400, data.end, 0, 1, colour("bad"), 1);
  }

  function plot(parent, title, options, columns) {
    const figure = add(parent, "figure");
    add(figure, "h3", title);
    const u = new uPlot({ width: figure.clientWidth, padding: [8, 30, 0, 0], ...options }, columns, figure);
    u.over.addEventListener("touchmove", e => {
      const box = u.over.getBoundingClientRect();
      u.setCursor({ left: e.touches[0].clientX - box.left, top: box.height / 2 }, true, true);
    }, { passive: true });
    plots.push(u);
    return u;
  }

  function timePlot(parent, title, height, y, yAxis, lines, columns, behind) {
    const times = Array.from({ length: data.points }, (_, i) => Math.min(data.from + (i + 0.5) * data.step, data.end));
    const u = plot(parent, title, {
      height,
      scales: { x: { time: false, ...(zoom ?? whole()) }, y },
      axes: [axis({ size: 24, space: 70, incrs: timeSteps, values: (_, ticks) => ticks.map(clock) }), axis({ size: AXIS, ...yAxis })],
      series: [{ label: "at", value: (_, v) => v == null ? "any time" : clock(v) }, ...lines],
      cursor: { y: false, sync: { key: "time", setSeries: false }, drag: { setScale: false }, points: { size: 5 },
        bind: { dblclick: () => () => setZoom(-Infinity, Infinity) } },
      legend: { markers: { width: 0, fill: (u, i) => u.series[i].stroke?.(u, i) } },
      hooks: {
        drawAxes: [behind, marks],
        setSelect: [u => {
          const { left, width } = u.select;
          u.setSelect({ left: 0, width: 0 }, false);
          if (width > 3 && u.cursor.event) setZoom(u.posToVal(left, "x"), u.posToVal(left + width, "x"));
        }],
      },
    }, [times, ...columns]);
    timed.push(u);
  }

  function phases(parent) {
    const n = data.lanes.length, at = i => data.from + (i + 0.5) * data.step;
    const during = (spans, i) => (spans ?? []).filter(s => s.from <= at(i) + data.step / 2 && s.to >= at(i) - data.step / 2).map(s => s.text);
    const describe = (u, _v, _s, i) => {
      if (i == null) return data.killed ? "the red line is where the record ends" : "point at a phase";
      const open = data.lanes.flatMap(l => l.share ? (l.share[i] ? [`${l.name}, ${number(l.share[i] * 100)}% of the time`] : []) : during(l.spans, i));
      const all = [...during(data.stalls, i), ...open];
      return all.slice(0, 3).join("; ") + (all.length > 3 ? `; and ${all.length - 3} more` : "") || "none";
    };
    const short = name => [...name].length > 10 ? [...name].slice(0, 4).join("") + "…" + [...name].slice(-5).join("") : name;
    timePlot(parent, "Phases", 34 + 18 * n, { range: [0, n], dir: -1 },
      { grid: { show: false }, splits: () => data.lanes.map((_, i) => i + 0.5), values: () => data.lanes.map(l => short(l.name.replace(/\s/g, " "))) },
      [{ label: "open", value: describe, paths: () => null, points: { show: false } }], [Array(data.points).fill(null)],
      u => data.lanes.forEach((lane, i) => paintLane(u, lane, (i + 0.12) / n, (i + 0.88) / n, series(i), 1, 0.25)));
  }

  function panel(parent, { title, unit, lines }) {
    const format = formatter(unit), limit = title === "Memory" && data.limit;
    const top = values => values.reduce((a, b) => b == null ? a : Math.max(a, b), -Infinity);
    const drawn = lines.map((line, i) => ({
      label: line.name, stroke: series(i), width: 1.5, points: { show: data.points < 20 },
      value: (_u, v, _s, at) => at == null ? "peak " + format(top(line.peak))
        : v == null ? "–" : format(v) + (line.mean ? ` (peak ${format(line.peak[at])})` : ""),
    }));
    const columns = lines.map(line => line.mean ?? line.peak);
    lines.forEach((line, i) => {
      if (!line.mean) return;
      drawn.push({ class: "quiet", stroke: series(i) + "70", points: { show: false } });
      columns.push(line.peak);
    });
    if (limit) {
      drawn.push({ label: "limit", stroke: colour("bad"), dash: [6, 4], points: { show: false }, value: () => bytes(limit) });
      columns.push(Array(data.points).fill(limit));
    }
    timePlot(parent, title + (unit === "cores" ? ", in cores" : ""), 130,
      { range: (_, min, max) => [Math.min(min ?? 0, 0), unit === "share" ? 1 : max > 0 ? max * 1.08 : 1] },
      { space: 24, values: (_, ticks) => ticks.map(format), ...(unit.startsWith("bytes") && { incrs: byteSteps }) },
      drawn, columns, u => data.lanes?.forEach((lane, i) => lane.band && paintLane(u, lane, 0, 1, series(i), 0.1, 0)));
  }

  function histogram(parent, { title, edges, counts }) {
    const most = Math.max(...counts), log = most > 500; // or the tail would not show
    const edge = x => edges[Math.round(x + 0.5)];
    plot(parent, title + (log ? ", log scale" : ""), {
      height: 150, cursor: { y: false, drag: { x: false }, points: { show: false } },
      scales: { x: { time: false, range: [-0.5, counts.length - 0.5] }, y: log ? { distr: 3, range: [0.5, most * 2] } : { range: [0, most * 1.08] } },
      axes: [axis({
        size: 24, values: (_, ticks) => ticks.map(x => duration(edge(x))),
        splits: u => edges.map((_, i) => i - 0.5).filter((_, i) => i % Math.ceil(edges.length * 80 / u.width) === 0),
      }), axis({
        size: AXIS, space: 24, values: (_, ticks) => ticks.map(v => Number.isInteger(v) ? number(v) : ""),
        ...(log && { filter: (_, ticks) => ticks, splits: () => [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10].map(e => 10 ** e).filter(v => v < most * 2) }),
      })],
      legend: { markers: { show: false } },
      series: [{ label: "from", value: (_, i) => i == null ? `${duration(edges[0])} to ${duration(edges.at(-1))}` : `${duration(edges[i])} to ${duration(edges[i + 1])}` },
        { label: "count", fill: series(0), width: 0, points: { show: false }, paths: uPlot.paths.bars({ size: [0.9] }),
          value: (_u, v, _s, i) => String(i == null ? counts.reduce((a, b) => a + b) : v ?? 0) }],
    }, [counts.map((_, i) => i), counts.map(n => n || null)]);
  }

  function draw(replacement) {
    const scrolled = scrollY;
    plots.forEach(u => u.destroy());
    plots = [];
    timed = [];
    if (replacement) document.querySelector("main").replaceWith(replacement);
    data = JSON.parse(document.getElementById("data").textContent);
    const [timeline, distributions] = ["timeline", "distributions"].map(id => document.getElementById(id));
    timeline.replaceChildren();
    distributions.replaceChildren();
    if (data.panels || data.lanes) tools(timeline);
    if (data.lanes) phases(timeline);
    data.panels?.forEach(p => panel(timeline, p));
    data.histograms?.forEach(h => histogram(distributions, h));
    plots.forEach(u => u.setSize({ width: u.root.parentNode.clientWidth, height: u.height })); // the grid has settled
    queueMicrotask(() => scrollTo(scrollX, scrolled));
  }

  async function refresh() {
    const main = document.querySelector("main");
    if (main.dataset.live !== "true" || main.dataset.status !== "running") return;
    await new Promise(resolve => setTimeout(resolve, 2000));
    // A reader's place is worth more than fresh figures.
    if (!document.hidden && !dragging && getSelection().isCollapsed && !main.querySelector(".u-over:hover, .scroll:hover, details[open]")) {
      try {
        const page = new DOMParser().parseFromString(await (await fetch(location.href)).text(), "text/html");
        draw(page.getElementById("data").parentNode);
      } catch {
        main.querySelector("header .faint").textContent = "The program is not answering; these figures are the last that it gave.";
      }
    }
    refresh();
  }

  let width = innerWidth;
  addEventListener("resize", () => width !== innerWidth && (width = innerWidth, draw()));
  addEventListener("mousedown", () => { dragging = true; }, true);
  addEventListener("mouseup", () => { dragging = false; }, true);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => draw());
  draw();
  refresh();
})();
