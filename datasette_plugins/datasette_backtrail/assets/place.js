// No page may be cached, so Back builds it anew. This opens the same folds again and returns to the same place.
(() => {
  "use strict";
  const main = document.querySelector("main");
  const key = () => `place ${location.pathname}${location.search}`;

  const foldsIn = (holder) =>
    [...holder.querySelectorAll("details:not(.picker, .menu, .session-list)")].filter((fold) => fold.parentElement.closest("details, main") === holder);

  // For each fold, 0 if it is closed, or else the same list of those inside it.
  const stateOf = (holder) => foldsIn(holder).map((fold) => (fold.open ? stateOf(fold) : 0));

  async function reopen(holder, states) {
    await Promise.all(
      foldsIn(holder).slice(0, states.length).map(async (fold, place) => {
        fold.open = Boolean(states[place]);
        if (!fold.open) return;
        // A fold whose content must be fetched says so.
        let filled;
        fold.dispatchEvent(new CustomEvent("reopen", { detail: { waitFor: (promise) => (filled = promise) } }));
        await filled;
        await reopen(fold, states[place]);
      }),
    );
  }

  const stops = () => [...main.querySelectorAll("[data-positions]")];

  addEventListener("pagehide", () => {
    const focused = stops().findIndex((turn) => turn.contains(document.activeElement));
    sessionStorage[key()] = JSON.stringify({ folds: stateOf(main), top: scrollY, focused });
  });

  addEventListener("load", async () => {
    const left = JSON.parse(sessionStorage[key()] ?? "null");
    if (!left || performance.getEntriesByType("navigation")[0]?.type !== "back_forward") return;
    await reopen(main, left.folds);
    stops()[left.focused]?.focus({ preventScroll: true });
    scrollTo({ top: left.top, behavior: "instant" });
  });
})();
