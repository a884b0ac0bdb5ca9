"use strict";

function unfold(fragment) {
  const finding = document.getElementById(fragment.slice(1));
  if (finding instanceof HTMLDetailsElement) finding.open = true;
}

unfold(location.hash);
addEventListener("hashchange", () => unfold(location.hash));
// A second click on the same link changes no address.
for (const link of document.querySelectorAll('.strip a[href^="#"]')) {
  link.addEventListener("click", () => unfold(link.hash));
}
