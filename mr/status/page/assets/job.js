// What the page knows of the job, and what it concludes from that.

// A straggler runs more than twice as long as its phase's median, and more than a second.
// The median omits empty and cached tasks, and is scaled up for a larger input than theirs.
const stragglerFactor = 2, stragglerFloor = 1;

function median(values) {
  const sorted = Float64Array.from(values).sort();
  return sorted[(sorted.length - 1) >> 1];
}

// advance returns the job after an update (see stream.go). A saved view is an update without "at".
function advance(old, update) {
  const attempts = update.at === undefined ? update.attempts ?? [] : old?.attempts ?? [];
  update.at?.forEach((index, i) => attempts[index] = update.attempts[i]);
  attempts.length = update.total ?? attempts.length;
  const job = {
    ...update, attempts,
    phases: update.phases ?? [], workers: update.workers ?? [],
    partitions: update.partitions ?? [], counters: { ...update.counters },
    ended: ["succeeded", "failed", "interrupted"].includes(update.state),
  };
  for (const [name, digits] of Object.entries(update.large_counters ?? {})) job.counters[name] = BigInt(digits);
  const kinds = new Map(job.phases.map(p => [p.name, p.kind]));
  attempts.forEach((a, index) => {
    a.index = index;
    a.kind = kinds.get(a.phase) ?? "sample"; // the driver has no phase
    a.note &&= removeColorCodes(a.note);
  });
  markStragglers(attempts);
  return job;
}

function markStragglers(attempts) {
  const samples = new Map(), medians = new Map();
  for (const a of attempts) {
    if (a.outcome !== "committed" || !a.size || a.cached) continue;
    if (!samples.has(a.phase)) samples.set(a.phase, []);
    samples.get(a.phase).push(a);
  }
  for (const [phase, sample] of samples) medians.set(phase, { seconds: median(sample.map(a => a.end - a.start)), size: median(sample.map(a => a.size)) });
  for (const a of attempts) {
    const typical = medians.get(a.phase);
    a.straggler = !!typical && a.end - a.start > Math.max(typical.seconds * Math.max((a.size ?? 0) / typical.size, 1) * stragglerFactor, stragglerFloor);
  }
}

const isIncomplete = phase => phase.done < phase.tasks || phase.growing;
const wentWrong = a => a.outcome === "failed" || a.outcome === "lost";
const isRetry = a => a.try > 1 && !a.backup;
const isOrdinary = a => a.outcome === "committed" && !a.straggler && !a.backup && !isRetry(a);
const taskName = a => `${a.phase} ${a.task}`;

// toneOf names the colour of an attempt after the most telling thing about it.
function toneOf(a) {
  if (wentWrong(a)) return a.outcome;
  if (a.backup) return "backup";
  if (a.straggler) return "straggler";
  return a.outcome === "cancelled" ? "cancelled" : a.kind;
}

// tags says all that is to be said of an attempt.
function tags(a) {
  const tag = (tone, text) => toned(tone, el("span", "tag", text));
  const list = [];
  if (a.straggler) list.push(tag("straggler", "straggler"));
  if (a.backup) list.push(tag("backup", "backup"));
  if (isRetry(a)) list.push(tag("retry", `try ${a.try}`));
  list.push(tag({ committed: "good", running: "map" }[a.outcome] ?? a.outcome, a.outcome));
  return list;
}

// describeInput returns elements that name the attempt's input, its current or slowest file first.
function describeInput(a) {
  const isRunning = a.outcome === "running", isTaskNamedByFile = !a.file || a.file === a.input;
  const file = isRunning ? `reading ${a.file}` : wentWrong(a) ? `was reading ${a.file}` : `slowest file: ${a.file} (${duration(a.file_seconds ?? 0)})`;
  const size = isRunning && a.size ? `${bytes(a.bytes_read ?? 0)} of ${bytes(a.size)} read` : "";
  return [
    el("div", "", isTaskNamedByFile ? a.input ?? "" : file),
    el("div", "aside", isTaskNamedByFile || !a.input ? "" : `of ${a.input}`),
    el("div", "aside", size),
  ];
}

