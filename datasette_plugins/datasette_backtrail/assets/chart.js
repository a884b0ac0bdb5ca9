// Draws each .chart's Vega-Lite spec in the page's colours.
(() => {
  "use strict";
  const BAR_STEP = 24;
  const LONGEST_SPAN_BY_DAY = 180 * 24 * 3600 * 1000;

  function colour(token, strength = 100) {
    const probe = document.body.appendChild(document.createElement("span"));
    probe.style.color = strength < 100 ? `color-mix(in srgb, var(--${token}) ${strength}%, var(--surface))` : `var(--${token})`;
    const resolved = getComputedStyle(probe).color;
    probe.remove();
    return resolved;
  }

  function theme(width, tickMinStep) {
    const series = [100, 45].flatMap((strength) => Array.from({ length: 10 }, (_, index) => colour(`series-${index + 1}`, strength)));
    const words = { labelColor: colour("muted"), titleColor: colour("muted"), labelFontSize: 12, titleFontSize: 12, titleFontWeight: 500 };
    return {
      font: getComputedStyle(document.body).fontFamily,
      background: null,
      view: { stroke: null, step: BAR_STEP },
      mark: { color: series[0], tooltip: true },
      rule: { color: colour("muted") },
      text: { color: colour("text") },
      scale: { bandPaddingInner: 0.25 },
      range: { category: series, heatmap: [colour("accent-soft"), series[0]], ramp: [colour("accent-soft"), series[0]] },
      axis: { ...words, domain: false, ticks: false, labelPadding: 8, titlePadding: 10, gridColor: colour("line"), labelLimit: Math.min(320, width / 3) },
      axisQuantitative: { tickCount: 5, tickMinStep, labelExpr: "abs(datum.value) >= 1000 && indexof(datum.label, '$') < 0 ? replace(format(datum.value, '~s'), 'G', 'B') : datum.label" },
      axisTemporal: { grid: false, title: null, labelOverlap: "greedy", labelSeparation: 16 },
      axisYDiscrete: { title: null, labelColor: colour("text"), titleAngle: 0, titleAlign: "right", titleX: -8, titleY: -4, titleLimit: width / 3 },
      axisXDiscrete: { labelAngle: 0, labelOverlap: "greedy", labelSeparation: 8 },
      legend: { ...words, title: null, orient: "top", symbolType: "circle", labelLimit: 260, columns: Math.max(1, Math.floor(width / 200)) },
      header: words,
      title: { color: colour("text") },
      numberFormat: ",.4~f",
    };
  }

  const fieldTitle = (field) => (field.field ?? field.aggregate ?? "").replace(/_id$/, "").replace(/_pct$/, " (%)").replace(/_(ms|usd)$/, " ($1)").replaceAll("_", " ");

  // Over a long history a day's bar is a hairline.
  function sumByMonthIfLong({ encoding: { x, y } = {}, data }) {
    if (x?.timeUnit !== "utcyearmonthdate" || !["sum", "count"].includes(y?.aggregate)) return;
    const times = data.values.map((row) => Date.parse(row[x.field])).filter(Number.isFinite);
    if (Math.max(...times) - Math.min(...times) > LONGEST_SPAN_BY_DAY) Object.assign(x, { timeUnit: "utcyearmonth", title: "by month" });
  }

  // A count has no halves.
  function isCount({ encoding: { x } = {}, data }) {
    return x?.type === "quantitative" && !x.stack && data.values.every((row) => Number.isInteger(row[x.field]));
  }

  // The largest part takes the first colour, as on the overview.
  function colourBySize({ encoding: { y, color } = {} }) {
    if (y?.aggregate === "sum" && color?.field && !color.scale) color.sort ??= { op: "sum", field: y.field, order: "descending" };
  }

  async function draw(figure) {
    const plot = figure.querySelector(".plot");
    const spec = JSON.parse(figure.querySelector("script").textContent);
    const y = spec.encoding?.y ?? spec.layer?.[0].encoding?.y;
    const hasRowPerLabel = ["nominal", "ordinal"].includes(y?.type);
    const size = { width: plot.clientWidth, ...(hasRowPerLabel ? {} : { height: 260 }), autosize: { type: "fit-x", contains: "padding" } };
    sumByMonthIfLong(spec);
    colourBySize(spec);
    // A period's bar stands over its label, and not between it and the next.
    if ((spec.mark?.type ?? spec.mark) === "bar" && spec.encoding?.x?.timeUnit) spec.encoding.x.bandPosition ??= 0;
    // One unknown value in a stack would hide the known ones beside it.
    if (spec.transform) {
      spec.transform = spec.transform.flatMap((step) => (step.fold ? [step, { filter: { field: step.as?.[1] ?? "value", valid: true } }] : step));
    }
    // A fold turns the names of columns into values.
    if (spec.transform?.some((step) => step.fold) && spec.encoding?.color?.field && spec.encoding.color.legend === undefined) {
      spec.encoding.color.legend = { labelExpr: "replace(replace(datum.label, regexp('_(ms|usd|pct)$'), ''), regexp('_', 'g'), ' ')" };
    }
    try {
      const compiled = vegaLite.compile({ ...size, ...spec }, { config: theme(plot.clientWidth, isCount(spec) ? 1 : undefined), fieldTitle, logger: vega.logger(vega.Error) }).spec;
      figure.drawn?.finalize();
      // With `ast`, expressions are interpreted rather than compiled, which would need eval.
      figure.drawn = await vegaEmbed(plot, compiled, { mode: "vega", ast: true, actions: false, renderer: "svg", logLevel: vega.Error, tooltip: { theme: "backtrail" } });
      if (!plot.querySelector(".role-mark > *")) plot.textContent = "These rows hold nothing that the chart could draw.";
    } catch (error) {
      plot.textContent = `This chart could not be drawn: ${error.message}`;
    }
  }

  for (const figure of document.querySelectorAll(".chart")) {
    let width;
    new ResizeObserver(() => {
      if (width !== figure.clientWidth) requestAnimationFrame(() => draw(figure));
      width = figure.clientWidth;
    }).observe(figure);
    document.addEventListener("themechange", () => draw(figure));
  }
})();
