// All of the page but the timeline. Each list is cut to a length that a browser lays out at once.

const maxRows = 100, maxCounters = 500, maxColumns = 200, maxPhases = 1000;

function showHeader(job) {
  const phase = job.phases.find(isIncomplete), isActive = !job.ended && !["disconnected", "unfinished"].includes(job.state);
  const isTotalKnown = phase && (!phase.growing || phase.progress);
  const progress = job.state === "running" && phase ? phase.name + (isTotalKnown ? ` ${Math.floor(100 * (phase.progress ?? 0))}%` : "") : job.state;
  document.title = `${progress} · ${job.app || "MapReduce"}`;
  setText("app", job.app || (isActive ? "Waiting for a worker" : "MapReduce"));
  const destination = job.out === "-" ? "standard output" : job.out === "." ? "the current directory" : job.out;
  const results = job.state === "succeeded" ? `results in ${destination}` : !job.ended ? `results will be in ${destination}` : "no results were published";
  setText("where", `Started ${new Date(job.start).toLocaleString()} · ${results}`);
  setText("state", job.state);
  $("state").className = job.state;
  $("offline").hidden = job.state !== "disconnected";
  $("unfinished").hidden = job.state !== "unfinished";
  setText("failure-title", job.state === "interrupted" ? "The job was interrupted" : "The job failed");
  $("failure").className = job.state;
  setText("error", removeColorCodes(job.error ?? ""));
  $("failure").hidden = !job.error;

  const figure = (name, value) => setKey(name, el("div", "", el("dt", "", name), el("dd", "", value)));
  const sumInputs = field => job.phases.reduce((sum, p) => sum + (p.reads_input && p[field] || 0), 0);
  patchChildren($("figures"), [
    figure(job.ended ? "Took" : "Elapsed", job.ended ? duration(job.elapsed) : clock(job.elapsed)),
    ...!isActive ? [] : [figure(phase ? `Left in ${phase.name}` : "Left", job.left === undefined ? "–" : `~${clock(Math.max(job.left, 1))}`)],
    figure("Input read", bytes(sumInputs("bytes_read"))),
    ...isActive && phase?.rate ? [figure("Rate", `${bytes(phase.rate)}/s`)] : [],
    ...sumInputs("files") ? [figure("Files read", number(sumInputs("files")))] : [],
    figure("Workers", number(job.workers.filter(w => !w.gone).length)),
    figure("Retries", number(job.retries)),
    figure("Backups", number(job.attempts.filter(a => a.backup).length)),
  ]);
}

function showPhases(job) {
  const list = $("phases"), incompleteIndex = job.phases.findIndex(isIncomplete), currentIndex = incompleteIndex < 0 ? job.phases.length - 1 : incompleteIndex;
  const firstIndex = Math.max(Math.min(currentIndex - maxPhases / 2, job.phases.length - maxPhases), 0);
  const isInView = row => !row || row.offsetTop >= list.scrollTop - 1 && row.offsetTop < list.scrollTop + list.clientHeight;
  const followsCurrent = isInView(list.querySelector("[aria-current]")); // unless the user has scrolled away
  setText("phases-more", job.phases.length > maxPhases ? `${number(maxPhases)} of ${number(job.phases.length)} phases` : "");
  patchChildren(list, job.phases.slice(firstIndex, firstIndex + maxPhases).map((p, offset) => {
    const part = (className, fraction) => {
      const e = el("i", className);
      e.style.width = `${100 * fraction}%`;
      return e;
    };
    const { resumed = 0, cached = 0, running = 0 } = p, facts = [];
    if (p.done || running) facts.push(`${bytes(p.bytes_read ?? 0)} → ${bytes(p.bytes_out)} in ${duration(p.seconds)}`, describeMainActivity(p.times));
    if (running) facts.push(`${number(running)} running`);
    if (resumed) facts.push(`${number(resumed)} resumed`);
    if (cached) facts.push(`${number(cached)} cached`);
    const progress = p.progress ?? 0, reusedShare = Math.min((resumed + cached) / (p.tasks || 1), progress);
    const doneShare = Math.min(p.tasks ? p.done / p.tasks : 1, progress);
    const row = el("div", "",
      el("b", "", p.name),
      toned(p.kind ?? "map", el("div", "bar", part("reused", reusedShare), part("", doneShare - reusedShare), part("live", progress - doneShare))),
      el("span", "n", `${number(p.done)} / ${number(p.tasks)}${p.growing ? "+" : ""}`),
      el("span", "aside", facts.filter(Boolean).join(" · ")));
    if (firstIndex + offset === currentIndex) row.setAttribute("aria-current", "step");
    return setKey(firstIndex + offset, row);
  }));
  const currentRow = list.querySelector("[aria-current]");
  if (followsCurrent && !isInView(currentRow)) list.scrollTop = currentRow.offsetTop - list.clientHeight / 2;
  const tones = [...new Set(job.phases.map(p => p.kind ?? "map")), "straggler", "backup", "retry", "failed", "lost", "cancelled"];
  patchChildren($("legend"), tones.map(tone => toned(tone, el("li", tone, tone))));
}

// showNotable lists the attempts that need a look, the app's errors first and then the longest.
function showNotable(job) {
  const rank = a => a.outcome === "failed" ? 0 : a.outcome === "lost" ? 1 : 2;
  const notable = [];
  job.attempts.forEach((a, index) => {
    if (wentWrong(a) || a.straggler || a.backup || a.outcome === "running" && a.note) notable.push({ a, index });
  });
  notable.sort((p, q) => rank(p.a) - rank(q.a) || (q.a.end - q.a.start) - (p.a.end - p.a.start) || q.index - p.index);
  const goneWorkers = job.workers.filter(w => w.gone);
  setText("gone", goneWorkers.length === 0 ? "" : `Disconnected (×): ${goneWorkers.slice(-10).map(w => `${w.name} at ${duration(w.end ?? 0)}`).join(", ")}` +
    (goneWorkers.length > 10 ? ` and ${number(goneWorkers.length - 10)} earlier` : ""));
  $("notable-panel").hidden = notable.length === 0;
  setText("notable-more", notable.length > maxRows ? `${maxRows} of ${number(notable.length)}` : "");
  patchChildren($("notable"), notable.slice(0, maxRows).map(({ a, index }) => {
    const button = el("button", "", taskName(a));
    button.value = index;
    button.title = "Show in the timeline";
    return setKey(index, el("tr", "",
      el("td", "", button), el("td", "", ...tags(a)), el("td", "", job.workers[a.worker].name),
      el("td", "n", duration(a.start)), el("td", "n", duration(a.end - a.start)),
      el("td", "wide", ...describeInput(a), el("pre", "", a.note ?? ""))));
  }));
}

// showPartitions draws a column for each partition, or for the largest of each few.
function showPartitions({ partitions: sizes, partitions_of: phaseName }) {
  const largest = (from, to) => {
    let best = from;
    for (let i = from; i < Math.min(to, sizes.length); i++) if (sizes[i] > sizes[best]) best = i;
    return best;
  };
  const top = largest(0, sizes.length), mean = sizes.reduce((a, b) => a + b, 0) / sizes.length;
  const columns = [], each = Math.ceil(sizes.length / maxColumns);
  for (let from = 0; from < sizes.length && mean > 0; from += each) {
    const i = largest(from, from + each), column = toned(sizes[i] > 2 * mean ? "straggler" : "reduce", el("i"));
    column.style.height = `${100 * sizes[i] / sizes[top]}%`;
    column.title = `partition ${i}: ${bytes(sizes[i])}`;
    columns.push(column);
  }
  patchChildren($("partitions"), columns);
  setText("partitions-title", phaseName && phaseName !== "map" ? `Partition sizes after ${phaseName}` : "Partition sizes");
  $("partitions").className = columns.length <= 64 ? "few" : "";
  patchChildren($("partition-ends"), columns.length > 1 ? [el("span", "", "0"), el("span", "", number(sizes.length - 1))] : []);
  setText("skew", mean > 0 ? `the largest, number ${top}, has ${bytes(sizes[top])}: ${(sizes[top] / mean).toFixed(1)}× the mean` : "none");
}

function showCounters({ counters }) {
  const names = Object.keys(counters).sort();
  setText("counters-more", names.length > maxCounters ? `${maxCounters} of ${number(names.length)}` : names.length ? "" : "none");
  patchChildren($("counters"), names.slice(0, maxCounters).map(name => setKey(name, el("tr", "", el("td", "wide", name), el("td", "n", number(counters[name]))))));
}

