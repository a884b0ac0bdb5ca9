const sent = document.getElementById("sent");
const filters = document.querySelectorAll("[data-show]");
const unfold = document.getElementById("unfold");

function show(which) {
  sent.dataset.showing = which;
  for (const button of filters) button.setAttribute("aria-pressed", button.dataset.show === which);
}

function openLinkedMessage() {
  const message = document.getElementById(location.hash.slice(1));
  if (!message?.matches(".sent-message")) return;
  show("all");
  for (const row of message.querySelectorAll("details")) row.open = true;
  message.scrollIntoView();
}

for (const button of filters) button.addEventListener("click", () => show(button.dataset.show));

unfold?.addEventListener("click", () => {
  const open = unfold.getAttribute("aria-pressed") !== "true";
  unfold.setAttribute("aria-pressed", open);
  for (const row of sent.querySelectorAll("details")) row.open = open;
});

addEventListener("hashchange", openLinkedMessage);
openLinkedMessage();
