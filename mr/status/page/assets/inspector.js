// The details of one attempt of the timeline: the one under the mouse, or else the one that
// was selected by a click, a tap or the keyboard.

const tooltipHeadLines = 3, tooltipTailLines = 7, tooltipLineLength = 240, tapRadius = 16;

// abbreviateMessage keeps both ends of text, since a Go panic starts with its error and a
// Python traceback ends with it.
function abbreviateMessage(text) {
  const half = tooltipLineLength / 2;
  const lines = text.trimEnd().split("\n").map(line => line.length > tooltipLineLength ? `${line.slice(0, half)} … ${line.slice(-half)}` : line);
  const omittedCount = lines.length - tooltipHeadLines - tooltipTailLines;
  if (omittedCount > 1) lines.splice(tooltipHeadLines, omittedCount, `… ${omittedCount} more lines …`);
  return lines.join("\n");
}

class Inspector {
  pointer = null; // {x, y} of a mouse over the canvas
  selectedIndex = null; // into the job's attempts

  constructor(timeline) {
    this.timeline = timeline;
    const canvas = timeline.canvas;
    canvas.onkeydown = event => this.handleKey(event);
    canvas.onfocus = () => canvas.matches(":focus-visible") && this.selectedIndex === null && this.selectAttempt(timeline.job?.attempts.find(a => timeline.visible(a)));
    canvas.onpointerleave = () => this.movePointer(null);
  }

  movePointer(pointer) {
    this.pointer = pointer;
    this.showTooltip();
  }

  // selectAt selects the attempt at or near a point, or none.
  selectAt(x, y) {
    let attempt;
    for (let offset = 0; offset <= tapRadius; offset += 2) attempt ??= this.timeline.at(x - offset, y) ?? this.timeline.at(x + offset, y);
    this.selectAttempt(attempt);
  }

  selectAttempt(attempt) {
    this.selectedIndex = attempt?.index ?? null;
    this.pointer = null;
    if (attempt && !this.timeline.visible(attempt)) this.timeline.reveal(attempt);
    this.showTooltip();
    setText("announcement", attempt ? $("tip").innerText : "");
  }

  handleKey(event) {
    const { job } = this.timeline, selected = job?.attempts[this.selectedIndex] ?? job?.attempts[0];
    if (!selected || event.altKey || event.ctrlKey || event.metaKey) return;
    const lane = job.attempts.filter(a => a.worker === selected.worker), position = lane.indexOf(selected);
    const findInNextLane = direction => {
      const getLaneDistance = a => (a.worker - selected.worker) * direction, getTimeDistance = a => Math.abs(a.start - selected.start);
      return job.attempts.filter(a => getLaneDistance(a) > 0)
        .reduce((best, a) => !best || (getLaneDistance(a) - getLaneDistance(best) || getTimeDistance(a) - getTimeDistance(best)) < 0 ? a : best, null);
    };
    const findTarget = {
      ArrowLeft: () => lane[position - 1], ArrowRight: () => lane[position + 1], Home: () => lane[0], End: () => lane.at(-1),
      ArrowUp: () => findInNextLane(-1), ArrowDown: () => findInNextLane(+1),
    }[event.key];
    if (findTarget) {
      this.selectAttempt(findTarget() ?? selected);
    } else if (event.key === "Enter") {
      this.timeline.reveal(selected);
    } else if (event.key === "Escape") {
      this.timeline.zoomTo(null);
      this.selectAttempt(null);
    } else {
      return;
    }
    event.preventDefault();
  }

  // showTooltip is called after every redraw, so the tooltip of a running attempt stays current.
  showTooltip() {
    const { timeline, pointer } = this, { job } = timeline, tooltip = $("tip");
    if (!job) return;
    const hovered = pointer && pointer.x >= timeline.left && timeline.at(pointer.x, pointer.y), selected = job.attempts[this.selectedIndex];
    const isSelectedVisible = selected && timeline.visible(selected), attempt = hovered || isSelectedVisible && selected;
    $("cursor").hidden = !isSelectedVisible;
    if (isSelectedVisible) {
      const [left, top, width, height] = timeline.box(selected).map(length => `${length}px`);
      Object.assign($("cursor").style, { left, top, width, height });
    }
    tooltip.hidden = !attempt || !$("selection").hidden;
    if (tooltip.hidden) return;
    tooltip.className = hovered ? "" : "pinned";
    patchChildren(tooltip, [
      el("div", "", el("b", "", taskName(attempt)), " ", ...tags(attempt)),
      el("div", "aside", `${duration(attempt.end - attempt.start)} on ${job.workers[attempt.worker].name}, from ${duration(attempt.start)}; attempt ${attempt.id}`),
      ...describeInput(attempt), el("pre", "", abbreviateMessage(attempt.note ?? "")),
    ]);
    const [left, top, , height] = timeline.box(attempt), { x, y } = hovered ? pointer : { x: left, y: top + height - 10 };
    tooltip.style.left = `${Math.max(Math.min(x + 12, timeline.width - tooltip.offsetWidth), 0)}px`;
    tooltip.style.top = `${y + 16}px`;
  }
}
