// Keeps the page current, and sends its forms without leaving it. The page also works without this script.

import { morph } from "./morph.js";

// The daemon sends an event at least every 20 seconds.
const LONGEST_SILENCE = 45_000;
const LONGEST_UPDATE = 20_000;
const RECONNECT_AFTER = 2_000;
const DOUBLE_TAP = 700;

const byId = (id) => document.getElementById(id);
const parse = (html) => new DOMParser().parseFromString(html, "text/html");
const sleep = (millis) => new Promise((done) => setTimeout(done, millis));
const isLive = () => !document.hidden && !byId("page").hasAttribute("data-static");

// Updates

let lastHtml, lastUpdate = new Date(), isUpdating = false, wanted, watchdog;

// A `whole` update reads the daemon anew, where an ordinary one shares what other pages have just read.
async function update(whole = false) {
  wanted = { whole: whole || wanted?.whole };
  if (isUpdating) return;
  isUpdating = true;
  while (wanted && isLive()) {
    const headers = wanted.whole ? {} : { "x-update": "yes" };
    wanted = undefined;
    try {
      const response = await fetch(location.href, { headers, signal: AbortSignal.timeout(LONGEST_UPDATE) });
      show(response.status, await response.text());
    } catch {
      sayDisconnected();
    }
  }
  isUpdating = false;
  clearTimeout(watchdog);
  if (isLive()) watchdog = setTimeout(update, byId("connection").textContent ? RECONNECT_AFTER * 2 : LONGEST_SILENCE);
}

function show(status, html) {
  if (status === 401) return sayOfConnection("You are logged out. For a new link, run nightcrew web start.");
  if (html !== lastHtml) {
    const fresh = parse(html);
    // A proxy that cannot reach the daemon answers with a page of its own.
    if (!fresh.getElementById("page")) return sayDisconnected();
    keepInPlace(() => morph(byId("page"), fresh.getElementById("page")));
    document.title = fresh.title;
    if (document.querySelector("[data-missing]")) wanted = { whole: true };
    followScreen();
  }
  [lastHtml, lastUpdate] = [html, new Date()];
  sayOfConnection("");
}

// Keeps the focused element, or else the topmost, where it is on the screen. Not every browser does that by itself.
function keepInPlace(change) {
  const topOf = (element) => element.getBoundingClientRect().top;
  const candidates = [document.activeElement, ...document.querySelectorAll("main [id]:not(#note, #connection)")];
  const visible = candidates.map((each) => [each, topOf(each)]).filter(([, top]) => scrollY > 0 && top > 0 && top < innerHeight);
  change();
  const [anchor, top] = visible.find(([each]) => each.isConnected) ?? [];
  if (anchor) scrollBy(0, topOf(anchor) - top);
}

function sayDisconnected() {
  const time = lastUpdate.toLocaleTimeString([], { hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
  sayOfConnection(`Disconnected. This is how things were at ${time}. Trying again…`);
}

function sayOfConnection(words) {
  if (byId("connection").textContent !== words) byId("connection").textContent = words;
}

// Events. A browser allows six connections to a host, so one visible page listens, and tells the others.

const channel = new BroadcastChannel("nightcrew");
channel.onmessage = () => update();
let listening;

async function listen(signal) {
  const tell = () => (channel.postMessage("look"), update());
  while (!signal.aborted) {
    const source = new EventSource("/events");
    let silence;
    await new Promise((end) => {
      source.onmessage = () => {
        clearTimeout(silence);
        silence = setTimeout(end, LONGEST_SILENCE);
        tell();
      };
      source.onerror = signal.onabort = end;
    });
    clearTimeout(silence);
    source.close();
    if (signal.aborted) return;
    tell();
    await sleep(RECONNECT_AFTER);
  }
}

function listenWhileVisible() {
  listening?.abort();
  followScreen();
  if (!isLive()) return;
  const { signal } = (listening = new AbortController());
  // Plain HTTP beyond this machine has no locks.
  if (navigator.locks) navigator.locks.request("events", { signal }, () => listen(signal)).catch(() => {});
  else listen(signal);
  update();
}

// The terminal

let screen, screenSource;

function followScreen() {
  const current = isLive() ? document.querySelector("[data-screen]") : null;
  if (current === screen && screenSource?.readyState !== EventSource.CLOSED) return;
  screenSource?.close();
  [screen, screenSource] = [current, current && new EventSource(current.dataset.screen)];
  if (!current) return;
  screenSource.onmessage = paint;
  // The next update asks again, in case the tab only lacked its terminal for a moment.
  screenSource.addEventListener("last", (event) => (screenSource.close(), paint(event)));
}

function paint({ data }) {
  const isAtTheEnd = !screen.dataset.painted || screen.scrollHeight - screen.scrollTop - screen.clientHeight < 24;
  const run = ([text, color, backgroundColor, classes]) => {
    const span = Object.assign(document.createElement("span"), { textContent: text, className: classes ?? "" });
    Object.assign(span.style, { color, backgroundColor });
    return span;
  };
  // A repaint would end a selection that is being copied.
  if (!getSelection().isCollapsed && screen.contains(getSelection().anchorNode)) return;
  screen.replaceChildren(...JSON.parse(data).flatMap((row) => [...row.map(run), "\n"]));
  screen.dataset.painted = "yes";
  if (isAtTheEnd) screen.scrollTop = screen.scrollHeight;
}

// Forms

// For each form that has got no answer: what was sent, and under which id. Sending the same again then acts once.
const unanswered = new WeakMap();
let asking, noteTimer;

async function submit(form, button) {
  if (form.hasAttribute("aria-busy") || form.closest(".gone")) return;
  const body = new URLSearchParams(new FormData(form, button));
  const earlier = unanswered.get(form);
  const id = earlier?.fields === `${body}` ? earlier.id : crypto.getRandomValues(new Uint32Array(4)).join("-");
  unanswered.set(form, { fields: `${body}`, id });
  body.set("request", id);
  form.querySelector("[data-local]")?.remove();
  form.setAttribute("aria-busy", "true");
  const answer = await fetch("/do", { method: "POST", body }).then((response) => response.text()).then(parse, () => null);
  form.removeAttribute("aria-busy");

  const outcome = answer?.getElementById("outcome");
  if (!outcome) {
    const why = answer?.querySelector(".turned-away")?.textContent.trim().replace("\n", ". ");
    return showRefusal(form, [why ?? "No answer came, so this may not have been done. Sending it again is safe."]);
  }
  unanswered.delete(form);
  const origin = byId("dialog").contains(form) ? asking : { form, button };
  if (outcome.dataset.kind === "refused") return showRefusal(form, outcome.querySelector(".refusal").childNodes);
  if (outcome.dataset.kind === "confirm") {
    asking = origin;
    byId("dialog").replaceChildren(outcome);
    return byId("dialog").showModal();
  }
  byId("dialog").close();
  if (!origin.button?.hasAttribute("data-keeps-text")) clear(origin.form);
  const words = outcome.querySelector(".said").textContent;
  if (outcome.dataset.go) {
    sessionStorage.setItem("note", words);
    return location.assign(outcome.dataset.go);
  }
  showNote(words);
  await update(true);
  if (document.activeElement === document.body) byId("main").focus({ preventScroll: true });
}

function showRefusal(form, content) {
  const note = Object.assign(document.createElement("div"), { className: "refusal", role: "alert" });
  note.dataset.local = "";
  note.append(...content);
  form.append(note);
  note.scrollIntoView({ block: "nearest" });
  // The form may be gone with the next update.
  if (!byId("dialog").open && !form.querySelector("textarea, input:not([type=hidden])")) showNote(note.firstChild.textContent);
}

function showNote(words) {
  byId("note").textContent = words;
  clearTimeout(noteTimer);
  noteTimer = setTimeout(() => (byId("note").textContent = ""), 4000 + 50 * words.length);
}

// Typed text also survives a reload, and a look at another page.
const draftKey = (field) => `${location.pathname} ${field.id}`;

function clear(form) {
  for (const field of form.querySelectorAll("textarea, input:not([type])")) {
    field.value = "";
    sessionStorage.removeItem(draftKey(field));
  }
}

document.addEventListener("input", ({ target }) => {
  if (target.matches("textarea")) sessionStorage.setItem(draftKey(target), target.value);
  if (target.closest(".gone") && !target.value) target.closest(".gone").remove();
});
// The first tap can bring another card, or a confirmation, under the finger. The second must not answer that unread.
let lastTap;
document.addEventListener("click", (event) => {
  const form = event.target.closest("button")?.form;
  if (!form || !event.detail) return;
  const tap = { form, x: event.clientX, y: event.clientY, at: event.timeStamp };
  const isSecond = lastTap && tap.at - lastTap.at < DOUBLE_TAP && Math.hypot(tap.x - lastTap.x, tap.y - lastTap.y) < 24;
  if (isSecond && form !== lastTap.form) event.preventDefault();
  else lastTap = tap;
});
document.addEventListener("submit", (event) => {
  if (event.target.method !== "post" || byId("page").hasAttribute("data-static")) return;
  event.preventDefault();
  submit(event.target, event.submitter);
});
document.addEventListener("keydown", ({ key, ctrlKey, metaKey, target }) => {
  if (key !== "Enter" || !(ctrlKey || metaKey) || !target.matches("textarea")) return;
  target.form.requestSubmit(target.form.querySelector("[data-sends-text]") ?? target.form.querySelector("button"));
});
byId("dialog").addEventListener("click", (event) => {
  if (!event.target.matches("[data-dismiss]")) return;
  event.preventDefault();
  byId("dialog").close();
});
document.addEventListener("visibilitychange", listenWhileVisible);
addEventListener("online", listenWhileVisible);

for (const field of document.querySelectorAll("textarea")) field.value ||= sessionStorage.getItem(draftKey(field)) ?? "";
for (const graph of document.querySelectorAll(".graph")) graph.scrollLeft = (graph.scrollWidth - graph.clientWidth) / 2;
if (sessionStorage.getItem("note")) showNote(sessionStorage.getItem("note"));
sessionStorage.removeItem("note");
if (location.hash.startsWith("#notice-") && !byId(location.hash.slice(1))) showNote("That notice is closed already.");
listenWhileVisible();
