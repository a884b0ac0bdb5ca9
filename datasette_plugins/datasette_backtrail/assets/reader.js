"use strict";

const conversation = document.querySelector(".conversation");

// Folds are filled when first opened. The server has escaped what it sends, and innerHTML runs no script.
async function fill(fold) {
  const address = fold.dataset.load;
  if (!fold.open || !address) return;
  delete fold.dataset.load;
  const inside = fold.querySelector(":scope > .unfolded");
  inside.textContent = "Loading…";
  try {
    const response = await fetch(address);
    if (!response.ok) throw new Error(`the server answered ${response.status}`);
    inside.innerHTML = await response.text();
  } catch (error) {
    inside.textContent = `This could not be loaded (${error.message}). Close and open it to try again.`;
    fold.dataset.load = address;
  }
}
conversation.addEventListener("toggle", ({ target }) => fill(target), true);
conversation.addEventListener("reopen", ({ target, detail }) => detail.waitFor(fill(target)), true);

function explainMissing(image) {
  const note = Object.assign(document.createElement("span"), { className: "badge" });
  note.textContent = "An image that is not stored as PNG, JPEG, GIF or WebP";
  image.parentElement.replaceWith(note);
}
conversation.addEventListener("error", ({ target }) => target.matches("img") && explainMissing(target), true);
for (const image of conversation.querySelectorAll("img")) {
  if (image.complete && image.currentSrc && !image.naturalWidth) explainMissing(image);
}

function showView(view) {
  conversation.dataset.view = localStorage.readerView = view;
  for (const button of conversation.querySelectorAll("button[data-view]")) {
    button.setAttribute("aria-pressed", button.dataset.view === view);
  }
  for (const run of conversation.querySelectorAll(".run:not(:has(#here))")) run.open = view === "model";
}

function unfoldAll(button) {
  const open = button.getAttribute("aria-pressed") !== "true";
  button.setAttribute("aria-pressed", open);
  for (const fold of conversation.querySelectorAll(".fold:not(.subagent)")) {
    if (!open || fold.closest(".turn").checkVisibility()) fold.open = open;
  }
}

function turnAt(position) {
  return conversation.querySelector(`.turn:not(.harness, .event)[data-positions~="${position}"]`);
}

function jump(link, event) {
  const turn = turnAt(link.dataset.jump);
  if (!turn || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  conversation.querySelector(".is-jumped-to")?.classList.remove("is-jumped-to");
  turn.classList.add("is-jumped-to");
  turn.scrollIntoView();
  turn.focus({ preventScroll: true });
  history.replaceState(null, "", link.href);
}

document.addEventListener("click", (event) => {
  const control = event.target.closest("button[data-view], [data-unfold], a[data-jump]");
  if (control?.dataset.view) showView(control.dataset.view);
  else if (control?.dataset.jump) jump(control, event);
  else if (control) unfoldAll(control);
  for (const menu of document.querySelectorAll(".menu[open]")) {
    if (control || !menu.contains(event.target)) menu.open = false;
  }
});

function markSought(target, words) {
  const pattern = new RegExp(words.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|"), "g");
  const walker = document.createTreeWalker(target.querySelector(".unfolded") ?? target, NodeFilter.SHOW_TEXT);
  // Highlighted code splits a match over several nodes, so the search runs on their joined text.
  const nodes = [];
  let text = "";
  while (walker.nextNode()) {
    nodes.push({ node: walker.currentNode, start: text.length });
    text += walker.currentNode.data;
  }
  for (const match of [...text.matchAll(pattern)].slice(0, 200).reverse()) {
    const end = match.index + match[0].length;
    for (const { node, start } of nodes) {
      if (start >= end || start + node.length <= match.index) continue;
      const range = new Range();
      range.setStart(node, Math.max(match.index - start, 0));
      range.setEnd(node, Math.min(end - start, node.length));
      range.surroundContents(document.createElement("mark"));
    }
  }
}

function followInChart(bars) {
  const readout = bars.parentElement.querySelector("output");
  const resting = readout.value;
  for (const type of ["pointerover", "focusin"]) {
    bars.addEventListener(type, ({ target }) => target !== bars && (readout.value = target.getAttribute("aria-label")));
  }
  for (const type of ["pointerleave", "focusout"]) bars.addEventListener(type, () => (readout.value = resting));
  const barOf = new Map([...bars.querySelectorAll("a:not(.elsewhere)")].map((bar) => [turnAt(bar.dataset.jump), bar]));
  const watcher = new IntersectionObserver(
    (changes) => changes.forEach((change) => barOf.get(change.target).classList.toggle("in-view", change.isIntersecting)),
    { rootMargin: "-150px 0px 0px" },
  );
  for (const turn of barOf.keys()) if (turn) watcher.observe(turn);
}

function prepareSessionList(panel) {
  const narrow = matchMedia("(max-width: 1000px)");
  const list = panel.querySelector("ol");
  const showCurrent = () => {
    const current = list.querySelector("[aria-current]");
    list.scrollTop = sessionStorage.sessionListTop ?? 0;
    const top = current ? current.offsetTop - list.scrollTop : 0;
    if (top < 0 || top > list.clientHeight - 70) list.scrollTop = current.offsetTop - list.clientHeight / 3;
  };
  panel.open = !narrow.matches;
  narrow.addEventListener("change", () => (panel.open = !narrow.matches));
  panel.addEventListener("toggle", () => panel.open && showCurrent());
  if (panel.open) showCurrent();
  addEventListener("pagehide", () => (sessionStorage.sessionListTop = list.scrollTop));
  panel.querySelector("button").hidden = true;
  panel.querySelector("select").addEventListener("change", ({ target }) => target.form.submit());
}

showView(localStorage.readerView ?? "both");
prepareSessionList(document.querySelector(".session-list"));
document.querySelectorAll(".bars").forEach(followInChart);

const here = document.getElementById("here");
const sought = JSON.parse(conversation.dataset.sought);
if (here && sought.length) markSought(here, sought);
// After the browser's own jump to #here, which would undo this one.
addEventListener("load", () => {
  if (!here || performance.getEntriesByType("navigation")[0]?.type === "back_forward") return;
  requestAnimationFrame(() => {
    here.closest(".turn").focus({ preventScroll: true });
    here.scrollIntoView();
    const mark = here.querySelector("mark");
    const box = mark?.closest(".boxed");
    if (box) box.scrollTop = mark.getBoundingClientRect().top - box.getBoundingClientRect().top - box.clientHeight / 3;
    if (mark?.getBoundingClientRect().bottom > innerHeight) mark.scrollIntoView({ block: "center" });
  });
});
