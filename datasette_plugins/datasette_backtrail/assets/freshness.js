// Tells an open page that the index has moved on.
(() => {
  "use strict";
  const box = document.getElementById("freshness");
  const [failure, progress, stopped] = ["failure", "progress", "stopped"].map((name) => box.querySelector(`[data-${name}]`));
  const refresh = box.querySelector(".refresh");
  refresh.addEventListener("click", () => location.reload());

  // A page that waits for data reloads by itself, but never under someone who has begun to use it.
  let isInUse = false;
  for (const name of ["pointerdown", "keydown", "wheel"]) addEventListener(name, () => { isInUse = true; }, { once: true, passive: true });
  const waitsForData = document.querySelector("body.reloads, body.live [data-unfinished]") !== null;

  function show(state) {
    failure.hidden = !state.error;
    failure.querySelector("span").textContent = state.error ?? "";
    progress.hidden = !state.files_waiting;
    progress.querySelector("span").textContent = state.files_waiting.toLocaleString("en");
    progress.querySelector("progress").value = state.share_read;
    for (const age of document.querySelectorAll("[data-ingest-age]")) age.textContent = state.age;
    refresh.hidden = !state.edition || state.edition === box.dataset.edition;
    if (!refresh.hidden && waitsForData && !isInUse) location.reload();
  }

  async function ask() {
    if (!document.hidden) {
      const response = await fetch("/-/freshness").catch(() => null);
      stopped.hidden = Boolean(response?.ok);
      if (response?.ok) show(await response.json());
    }
    setTimeout(ask, stopped.hidden ? 3000 : 15000);
  }
  setTimeout(ask, 3000);
})();
