// Where the time goes, the heaviest keys and the advice; see status.Diagnosis.

const activityDescriptions = {
  reading: "Reading stored input and map output, or waiting for a stream",
  decoding: "Decompressing input, or waiting for a decoder",
  parsing: "Parsing CSV or JSON into rows",
  app: "The app's calls, with the grouping of what Map emits and the merging of what Reduce reads",
  sorting: "Sorting and encoding pairs",
  spilling: "Writing and merging what exceeds -memory",
  writing: "Writing, syncing and committing output",
  idle: "Workers without a task",
};

const formatPercent = fraction => `${Math.round(100 * fraction)}%`;

// listActivityShares returns the activities that took at least half a percent of times.
function listActivityShares(times = {}) {
  const totalSeconds = Object.values(times).reduce((a, b) => a + b, 0);
  return Object.entries(times).map(([name, seconds]) => ({ name, seconds, share: seconds / totalSeconds })).filter(({ share }) => share >= 0.005);
}

// describeMainActivity returns the activity that took most of times, with its share, or "".
function describeMainActivity(times) {
  const [main] = listActivityShares(times).sort((a, b) => b.share - a.share);
  return main ? `${main.name} ${formatPercent(main.share)}` : "";
}

function showDiagnosis({ diagnosis: { times, advice = "", skewed, skewed_phase: skewedPhase } }) {
  const activities = listActivityShares(times);
  $("diagnosis").hidden = activities.length === 0;
  patchChildren($("time-bar"), activities.map(({ name, share }) => {
    const segment = toned(name, el("i"));
    segment.style.width = `${100 * share}%`;
    return setKey(name, segment);
  }));
  patchChildren($("activities"), activities.map(({ name, seconds, share }) => {
    const item = toned(name, el("li", "", `${name} `, el("b", "", formatPercent(share)), ` ${duration(seconds)}`));
    item.title = activityDescriptions[name];
    return setKey(name, item);
  }));
  $("advice").hidden = !advice;
  setText("advice", advice);

  const keys = skewed?.keys ?? [];
  $("keys-panel").hidden = keys.length === 0;
  setText("keys-title", keys.length ? `Heaviest keys of partition ${skewed.index} in ${skewedPhase}` : "");
  patchChildren($("keys"), keys.map(({ key, bytes: byteCount }) => setKey(key, el("tr", "",
    el("td", "wide", key), el("td", "n", `~${bytes(byteCount)}`), el("td", "n", formatPercent(byteCount / skewed.bytes))))));
}
