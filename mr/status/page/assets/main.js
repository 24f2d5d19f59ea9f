// Shows the saved view if there is one, and else follows the server.

const timeline = new Timeline();
let job, pending = false, isButtonDown = false;

// update takes in every update, but draws only when the browser is ready to show it.
function update(text) {
  job = advance(job, JSON.parse(text));
  requestRender();
}

// requestRender waits while a mouse button is down, since a row that moved would miss its click.
function requestRender() {
  if (pending || !job) return;
  pending = true;
  requestAnimationFrame(() => {
    pending = false;
    if (isButtonDown) return;
    for (const show of [showHeader, showPhases, showDiagnosis, showNotable, showPartitions, showCounters]) show(job);
    timeline.show(job);
  });
}

$("notable").onpointerdown = event => isButtonDown = event.button === 0;
for (const type of ["pointerup", "pointercancel", "contextmenu", "blur"]) {
  addEventListener(type, () => {
    isButtonDown = false;
    requestRender();
  });
}

$("notable").onclick = e => {
  const attempt = job.attempts[e.target.value];
  if (!attempt) return;
  timeline.reveal(attempt);
  timeline.inspector.selectAttempt(attempt);
};

if ($("saved").textContent) {
  $("links").hidden = true;
  update($("saved").textContent);
  if (!job.ended) job.state = "unfinished";
} else {
  const events = new EventSource("events"); // it reconnects by itself, and then gets everything anew
  events.onmessage = e => {
    update(e.data);
    $("links").hidden = job.ended;
    if (job.ended) events.close();
  };
  events.onerror = () => {
    $("offline").hidden = false;
    if (job) job.state = "disconnected";
    requestRender();
  };
}
