"use strict";

function focusedTurn() {
  return document.activeElement.closest(".turn");
}

function moveAmong(selector, step) {
  const turns = [...document.querySelectorAll(selector)].filter((turn) => turn.checkVisibility());
  const edge = Math.max(document.querySelector(".controls").getBoundingClientRect().bottom, 0);
  const box = focusedTurn()?.getBoundingClientRect();
  // From the focused turn while it is in sight, and otherwise from the top of the window.
  const from = box && box.bottom > edge && box.top < innerHeight ? box.top : edge;
  const isBeyond = (turn) => (turn.getBoundingClientRect().top - from) * step > 1;
  const next = step > 0 ? turns.find(isBeyond) : turns.findLast(isBeyond);
  next?.focus({ preventScroll: true, focusVisible: true });
  next?.scrollIntoView({ block: selector === ".turn" ? "nearest" : "start" });
}

function openSession(side) {
  const current = document.querySelector(".session-list [aria-current]")?.parentElement;
  (current ? current[side] : document.querySelector(".session-list li"))?.querySelector("a").click();
}

function toggleFolds() {
  const folds = [...(focusedTurn()?.querySelectorAll(":scope > .words > .fold, :scope > .words > .said > .rest") ?? [])];
  const open = folds.some((fold) => !fold.open);
  for (const fold of folds) fold.open = open;
}

function moveInChart(bar, key) {
  const next = { ArrowLeft: bar.previousElementSibling, ArrowRight: bar.nextElementSibling }[key];
  if (!next) return;
  [bar.tabIndex, next.tabIndex] = [-1, 0];
  next.focus();
}

const press = (selector, within = document) => within?.querySelector(selector)?.click();
const ACTIONS = {
  j: () => moveAmong(".turn", 1),
  k: () => moveAmong(".turn", -1),
  J: () => moveAmong(".turn.user", 1),
  K: () => moveAmong(".turn.user", -1),
  o: toggleFolds,
  e: () => press(":scope > .margin .proof a:last-child", focusedTurn()),
  n: () => press("a[rel=next]"),
  p: () => press("a[rel=prev]"),
  "]": () => openSession("nextElementSibling"),
  "[": () => openSession("previousElementSibling"),
  v: () => (document.querySelector("[data-view][aria-pressed=true] + button") ?? document.querySelector("button[data-view]")).click(),
  u: () => press("[data-unfold]"),
  "?": () => press(".keys summary"),
  Escape: () => press(".menu[open] > summary"),
};

document.addEventListener("keydown", (event) => {
  // Some layouts type brackets with AltGr or Option.
  const isShortcut = event.metaKey || (event.ctrlKey && !event.altKey);
  if (isShortcut || event.target.closest("input, select, textarea")) return;
  if (event.target.matches(".bars a")) moveInChart(event.target, event.key);
  ACTIONS[event.key]?.();
});
