"use strict";

for (const select of document.querySelectorAll(".query select")) select.addEventListener("change", ({ target }) => target.form.submit());

// The arrow keys lead from the search box through the hits, and back.
document.addEventListener("keydown", (event) => {
  const stops = [...document.querySelectorAll(".query [name=q], a.hit, a[rel=next]")];
  const isTyping = event.target.matches("input, select");
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || (isTyping && event.target !== stops[0])) return;
  const step = { ArrowDown: 1, ArrowUp: -1, ...(isTyping ? {} : { j: 1, k: -1 }) }[event.key];
  const next = step && stops[Math.max(stops.indexOf(event.target), 0) + step];
  if (!next) return;
  event.preventDefault();
  next.focus();
});

// A row-by-row search that has found nothing yet carries on, unless something else is being typed.
const goOn = document.querySelector("[data-go-on]");
if (goOn) setTimeout(() => document.activeElement.matches("input, select") || location.replace(goOn.href), 150);
