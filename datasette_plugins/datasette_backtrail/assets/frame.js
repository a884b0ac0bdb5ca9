"use strict";

document.querySelector(".theme-switch").addEventListener("click", () => {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const chosen = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
  if (chosen === system) {
    delete root.dataset.theme;
    localStorage.removeItem("theme");
  } else {
    root.dataset.theme = localStorage.theme = chosen;
  }
  document.dispatchEvent(new Event("themechange"));
});

document.addEventListener("keydown", (event) => {
  const withControl = event.ctrlKey || event.metaKey;
  const isTyping = event.target.closest("input, textarea, select, [contenteditable]");
  if (withControl ? event.key === "k" : event.key === "/" && !isTyping) {
    event.preventDefault();
    const box = document.querySelector("main input[name=q]") ?? document.getElementById("site-search");
    box.focus();
    box.select();
  }
});

document.addEventListener("click", async (event) => {
  const button = event.target.closest("button[data-copy]");
  if (!button || button.textContent === "Copied") return;
  await navigator.clipboard.writeText(button.dataset.copy);
  const label = [...button.childNodes];
  button.textContent = "Copied";
  setTimeout(() => button.replaceChildren(...label), 1200);
});

matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => document.dispatchEvent(new Event("themechange")));

document.addEventListener("click", (event) => {
  for (const menu of document.querySelectorAll("details.picker[open]")) menu.open = menu.contains(event.target);
});

document.addEventListener("keydown", (event) => {
  const menu = document.querySelector("details.picker[open]");
  if (menu && event.key === "Escape") {
    menu.open = false;
    menu.querySelector("summary").focus();
  }
});

if (matchMedia("(max-width: 860px)").matches) {
  for (const details of document.querySelectorAll("[data-closed-when-narrow]")) details.open = false;
}
