// datasette-vega keeps its choices in the address's fragment, and draws nothing until there are some.
if (!location.hash.startsWith("#g.")) history.replaceState(null, "", document.querySelector("[data-chart]").dataset.chart);

// It would carry them over a sort or a filter itself, but does not know the page by its plain address.
document.addEventListener("click", ({ target }) => {
  const link = target.closest("a[href*='_chart=']");
  if (link && location.pathname.endsWith(link.pathname)) link.hash = location.hash;
});
document.addEventListener("submit", ({ target: form }) => {
  if (form.elements._chart) form.action = form.action.split("#")[0] + location.hash;
});
