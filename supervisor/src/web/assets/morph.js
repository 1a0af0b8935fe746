// Makes an element match a newer rendering of itself, and touches only what differs. So the scroll position, the focus,
// typed text and opened details all stay.
//
// An element with an id is matched by that, and any other by its place among those of its kind.
// - data-keep: the script or an earlier rendering fills it, so it stays as it is.
// - data-local: the script has added it, so no rendering has it.

const idOf = (node) => node.getAttribute?.("id");
const has = (node, name) => node.hasAttribute?.(name);

export function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (has(old, "data-keep") && !has(old, "data-missing")) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (name === "open" || name === "aria-busy") continue;
    const value = fresh.getAttribute(name);
    if (value === null) old.removeAttribute(name);
    else if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  morphChildren(old, fresh);
}

function morphChildren(parent, fresh) {
  const unmatched = new Map();
  const keyOf = (node) => `${node.nodeName} ${idOf(node) ?? ""}`;
  for (const child of parent.childNodes) {
    if (has(child, "data-local")) continue;
    if (!unmatched.has(keyOf(child))) unmatched.set(keyOf(child), []);
    unmatched.get(keyOf(child)).push(child);
  }
  const pairs = [...fresh.childNodes].map((child) => [unmatched.get(keyOf(child))?.shift(), child]);
  [...unmatched.values()].flat().forEach(retire);

  // Moving an element takes its focus and its scroll position, so the text between elements is what moves.
  const wanted = new Set(pairs.map(([old]) => old));
  let next = parent.firstChild;
  for (const [old, child] of pairs) {
    if (old?.nodeType === Node.ELEMENT_NODE) {
      while (next && next !== old && (next.nodeType !== Node.ELEMENT_NODE || !wanted.has(next))) next = next.nextSibling;
    }
    if (old && old === next) next = next.nextSibling;
    else parent.insertBefore(old ?? child, next);
    if (old) morph(old, child);
  }
}

// What is gone stays while it holds typed text, so that the owner can still copy that.
function retire(node) {
  const holdsText = [...(node.querySelectorAll?.("textarea") ?? [])].some((field) => field.value.trim());
  if (!holdsText) return node.remove();
  if (node.classList.contains("gone")) return;
  node.classList.add("gone");
  const words = "This has been settled meanwhile. It stays until you clear what you typed.";
  const note = Object.assign(document.createElement("p"), { className: "settled", role: "alert", textContent: words });
  node.prepend(note);
}
