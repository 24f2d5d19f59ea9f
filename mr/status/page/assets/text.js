// Formatting, and the one way in which data enters the document: as text nodes.

const $ = id => document.getElementById(id);

// el makes an element. A string among its children is never parsed as HTML.
function el(tag, className, ...children) {
  const e = document.createElement(tag);
  if (className) e.className = className;
  e.append(...children);
  return e;
}

// toned gives e one of the colours that style.css names.
function toned(tone, e) {
  e.style.setProperty("--tone", `var(--${tone})`);
  return e;
}

function setText(id, text) {
  if ($(id).textContent !== text) $(id).textContent = text;
}

// removeColorCodes removes the SGR sequences with which commands color their messages.
const removeColorCodes = text => text.replace(/\x1b\[[\d;:]*m/g, "");

const number = new Intl.NumberFormat("en-US").format;

function bytes(n) {
  let unit = 0;
  for (; n >= 999.5; unit++) n /= 1000;
  return `${n.toFixed(unit && n < 9.95 ? 1 : 0)} ${["", ..."kMGTPE"][unit]}B`;
}

// clock formats whole seconds in at most two units.
function clock(seconds) {
  const s = Math.round(seconds), two = n => String(Math.floor(n) % 60).padStart(2, "0");
  if (s < 60) return `${s}s`;
  return s < 3600 ? `${Math.floor(s / 60)}m${two(s)}s` : `${Math.floor(s / 3600)}h${two(s / 60)}m`;
}

// duration is clock, but finer for a short time.
const duration = s => s < 0.9995 ? `${Math.round(s * 1000)}ms` : s < 59.95 ? `${s.toFixed(1)}s` : clock(s);

