// The timeline: a lane for each worker, and on it a bar for each attempt.
//
// It is one canvas of bounded height, whatever the job's size. Ordinary bars that
// are too thin to tell apart are joined. All others are drawn over them, at a
// size that can be seen, so one retry shows among 100,000 tasks.

const axisHeight = 24, maxLane = 28, maxPlot = 500, minMark = 4, minDragWidth = 8, maxLinks = 60;

class Timeline {
  zoom = null; // {from, to} in seconds and {first, end} in lanes, or null for all
  anchor = null; // where a drag began

  constructor() {
    const canvas = this.canvas = $("timeline");
    this.g = canvas.getContext("2d");
    canvas.onpointerdown = e => {
      if (e.button !== 0 || !this.job) return;
      this.anchor = e;
      canvas.setPointerCapture(e.pointerId);
    };
    canvas.onpointermove = e => this.anchor ? this.drag(e) : this.inspector.movePointer({ x: e.offsetX, y: e.offsetY });
    canvas.onpointerup = e => this.anchor && this.drop(e);
    canvas.onpointercancel = () => this.endDrag();
    this.inspector = new Inspector(this);
    canvas.ondblclick = $("reset").onclick = () => this.zoomTo(null);
    addEventListener("resize", () => this.draw());
    this.dark = matchMedia("(prefers-color-scheme: dark)");
    this.dark.onchange = () => this.draw();
  }

  show(job) {
    this.job = job;
    this.draw();
  }

  zoomTo(zoom) {
    this.zoom = zoom;
    $("reset").hidden = !zoom;
    this.draw();
  }

  // reveal zooms in on an attempt and the lanes around it.
  reveal(a) {
    const margin = Math.max(a.end - a.start, 0.01) / 2, first = Math.max(a.worker - 8, 0);
    this.zoomTo({ from: Math.max(a.start - margin, 0), to: a.end + margin, first, end: Math.min(first + 17, this.job.workers.length) });
    this.canvas.scrollIntoView({ block: "nearest" });
  }

  x(seconds) { return this.left + (seconds - this.view.from) * this.scale; }
  y(worker) { return (worker - this.view.first + 0.5) * this.lane; }

  visible(a) {
    const v = this.view;
    return a.worker >= v.first && a.worker < v.end && a.end >= v.from && a.start <= v.to;
  }

  box(a) {
    const x = Math.max(this.x(a.start), this.left - minMark), wide = Math.min(this.x(a.end), this.width) - x;
    const h = Math.max(this.barHeight, minMark);
    return [x, this.y(a.worker) - h / 2, Math.max(wide - 1, minMark), h];
  }

  draw() {
    if (!this.job) return;
    this.layOut();
    this.drawAxes();
    const g = this.g, shown = this.job.attempts.filter(a => this.visible(a));
    g.beginPath();
    g.rect(this.left, 0, this.width, this.height);
    g.clip();
    this.drawOrdinary(shown.filter(isOrdinary));
    this.marks = shown.filter(a => !isOrdinary(a));
    for (const a of this.marks) if (!wentWrong(a)) this.drawMark(a);
    for (const a of this.marks) if (wentWrong(a)) this.drawMark(a);
    this.drawLinks();
    this.drawDisconnections();
    this.inspector.showTooltip();
  }

  // drawDisconnections draws a cross where a worker's lane ends.
  drawDisconnections() {
    const g = this.g, radius = 5;
    g.strokeStyle = this.colour("lost");
    g.lineWidth = 2;
    g.setLineDash([]);
    g.beginPath();
    this.job.workers.forEach((worker, index) => {
      if (!worker.gone || index < this.view.first || index >= this.view.end) return;
      const x = this.x(worker.end ?? 0) + radius + 1, y = this.y(index);
      for (const direction of [-1, +1]) {
        g.moveTo(x - radius, y - radius * direction);
        g.lineTo(x + radius, y + radius * direction);
      }
    });
    g.stroke();
  }

  layOut() {
    const { canvas, g, job } = this, style = getComputedStyle(canvas), colours = {};
    this.colour = tone => colours[tone] ??= style.getPropertyValue(`--${tone}`);
    const v = this.view = this.zoom ?? { from: 0, to: job.elapsed || 1, first: 0, end: job.workers.length };
    this.height = Math.min(Math.max(job.workers.length, 1) * maxLane, maxPlot);
    this.lane = this.height / Math.max(v.end - v.first, 1);
    this.barHeight = this.lane < 3 ? this.lane : Math.min(this.lane * 0.72, maxLane);
    this.width = canvas.clientWidth;
    canvas.style.height = `${this.height + axisHeight}px`;
    canvas.width = this.width * devicePixelRatio; // this also clears it and its clip
    canvas.height = (this.height + axisHeight) * devicePixelRatio;
    g.scale(devicePixelRatio, devicePixelRatio);
    g.font = `11px ${style.fontFamily}`;
    g.textBaseline = "middle";

    this.labelled = [];
    for (let w = v.first + Math.floor(6 / this.lane); w < v.end; w += Math.ceil(14 / this.lane)) this.labelled.push(w);
    const widest = Math.max(0, ...this.labelled.map(w => g.measureText(this.label(w)).width));
    this.left = Math.ceil(widest) + 12;
    this.scale = (this.width - this.left - minMark) / (v.to - v.from);
  }

  // label shortens a worker's name in the middle, since its two ends tell it from others.
  label(worker) {
    const name = this.job.workers[worker].name;
    if (this.width < 500) return name.length > 9 ? `…${name.slice(-8)}` : name;
    return name.length > 24 ? `${name.slice(0, 14)}…${name.slice(-9)}` : name;
  }

  drawAxes() {
    const { g, view } = this, step = tickStep(90 / this.scale);
    g.textAlign = "center";
    for (let i = Math.ceil(view.from / step); i * step <= view.to; i++) {
      const x = Math.round(this.x(i * step));
      g.fillStyle = this.colour("line");
      g.fillRect(x, 0, 1, this.height + 4);
      g.fillStyle = this.colour("dim");
      if (x < this.width - 20) g.fillText(tickLabel(i * step, step), x, this.height + 14);
    }
    g.textAlign = "left";
    for (const w of this.labelled) {
      const y = this.y(w), text = this.label(w);
      g.fillStyle = this.colour("dim");
      g.fillText(text, 0, y);
      if (this.job.workers[w].gone) g.fillRect(0, Math.round(y), g.measureText(text).width, 1);
    }
  }

  drawOrdinary(attempts) {
    const runs = new Map(); // for each lane, the bar that may still grow
    const paint = ({ a, from, to }) => {
      const g = this.g, top = this.y(a.worker) - this.barHeight / 2;
      g.fillStyle = this.colour(a.kind);
      g.fillRect(from, top, Math.max(to - from, 0.75), this.barHeight);
      // A worker can begin an attempt while its last is being synced, so it is the start that shows.
      if (to - from > 3) g.clearRect(Math.floor(from), top, 1, this.barHeight);
    };
    for (const a of attempts) {
      const from = Math.max(this.x(a.start), 0), to = Math.min(this.x(a.end), this.width), run = runs.get(a.worker);
      if (run?.a.phase === a.phase && from - run.to < 1 && (to - from < 3 || this.lane < 3)) {
        run.to = Math.max(run.to, to);
      } else {
        if (run) paint(run);
        runs.set(a.worker, { a, from, to });
      }
    }
    runs.forEach(paint);
  }

  drawMark(a) {
    const g = this.g, [x, y, w, h] = this.box(a), tone = toneOf(a), hatched = a.outcome === "lost" && h > 8 && w > 8;
    g.fillStyle = g.strokeStyle = this.colour(tone);
    const pale = a.outcome === "running" && tone === a.kind;
    g.globalAlpha = hatched ? 0.25 : pale ? 0.45 : 1;
    g.fillRect(x, y, w, h);
    g.globalAlpha = 1;
    g.lineWidth = 1.5;
    if (hatched) {
      g.save();
      g.beginPath();
      g.rect(x, y, w, h);
      g.clip();
      for (let i = 0; i < w + h; i += 5) {
        g.moveTo(x + i, y);
        g.lineTo(x + i - h, y + h);
      }
      g.stroke();
      g.restore();
    }
    if (isRetry(a)) {
      g.strokeStyle = this.colour("retry");
      g.strokeRect(x + 0.75, y + 0.75, w - 1.5, h - 1.5);
    }
    if (!hatched && h > 13 && w > g.measureText(taskName(a)).width + 12) {
      g.fillStyle = tone === "straggler" ? "#1a2130" : this.colour(pale ? "text" : "card");
      g.fillText(taskName(a), Math.max(x, this.left) + 6, y + h / 2 + 0.5);
    }
  }

  // drawLinks joins each retry or backup to the attempt, on another lane, that was the reason for it.
  drawLinks() {
    const g = this.g, latest = new Map(), links = [];
    for (const a of this.marks) {
      const cause = latest.get(taskName(a));
      if (cause && cause.worker !== a.worker) links.push([cause, a]);
      latest.set(taskName(a), a);
    }
    if (links.length > maxLinks) return;
    g.strokeStyle = g.fillStyle = this.colour("retry");
    g.lineWidth = 1;
    g.setLineDash([2, 2]);
    for (const [cause, a] of links) {
      const from = [this.x(Math.min(cause.end, a.start)), this.y(cause.worker)];
      g.beginPath();
      g.moveTo(...from);
      g.lineTo(this.x(a.start), this.y(a.worker));
      g.stroke();
      g.beginPath();
      g.arc(...from, 2, 0, 2 * Math.PI);
      g.fill();
    }
  }

  // at returns the attempt that is seen at a point of the canvas.
  at(x, y) {
    const marked = this.marks.findLast(a => {
      const [left, top, w, h] = this.box(a);
      return x >= left - 1 && x <= left + w + 1 && y >= top - 1 && y <= top + h + 1;
    });
    const worker = this.view.first + Math.floor(y / this.lane);
    return marked ?? this.job.attempts.findLast(a => a.worker === worker && this.visible(a) && this.x(a.start) - 1 <= x && x <= this.x(a.end) + 1);
  }

  // dragged returns the area of a drag. A level one spans all lanes.
  dragged(e) {
    const span = (a, b, low, high) => [a, b].map(v => Math.min(Math.max(v, low), high)).sort((p, q) => p - q);
    const [left, right] = span(this.anchor.offsetX, e.offsetX, this.left, this.width);
    const [top, bottom] = span(this.anchor.offsetY, e.offsetY, 0, this.height);
    return bottom - top < 10 ? { left, right, top: 0, bottom: this.height } : { left, right, top, bottom };
  }

  drag(e) {
    const { left, right, top, bottom } = this.dragged(e);
    Object.assign($("selection").style, { left: `${left}px`, top: `${top}px`, width: `${right - left}px`, height: `${bottom - top}px` });
    $("selection").hidden = right - left < minDragWidth;
    this.inspector.showTooltip();
  }

  drop(e) {
    const { left, right, top, bottom } = this.dragged(e), v = this.view;
    this.endDrag();
    if (right - left < minDragWidth) return this.inspector.selectAt(e.offsetX, e.offsetY);
    const from = v.from + (left - this.left) / this.scale;
    this.zoomTo({
      from, to: from + Math.max((right - left) / this.scale, 0.001),
      first: v.first + Math.floor(top / this.lane), end: Math.min(v.first + Math.ceil(bottom / this.lane), v.end),
    });
  }

  endDrag() {
    this.anchor = null;
    $("selection").hidden = true;
  }
}

// tickStep returns a round number of seconds that is no less than least.
function tickStep(least) {
  const steps = [0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800];
  return steps.find(s => s >= least) ?? Math.ceil(least / 3600) * 3600;
}

function tickLabel(seconds, step) {
  if (step < 1) return `${+seconds.toFixed(3)}s`;
  return clock(seconds) + (seconds >= 3600 && step < 60 ? `${String(seconds % 60).padStart(2, "0")}s` : "");
}

