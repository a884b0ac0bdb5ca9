"use strict";

const sought = document.querySelector(".lines mark") ?? document.getElementById("here");
if (!location.hash && sought?.getBoundingClientRect().bottom > innerHeight) sought.scrollIntoView({ block: "center" });

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest("input")) return;
  const side = { j: "next", k: "prev" }[event.key];
  if (side) document.querySelector(`a[rel=${side}]`)?.click();
});
