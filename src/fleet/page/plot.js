// A line over time that stretches to its box.

import { html, svg } from "./parts.js";

/** `band` is a pair of series around the line. A null breaks the line. */
export function plot({ time, values, range: [low, high], label, band, threshold }) {
  const span = time.at(-1) - time[0];
  const x = (index) => (span > 0 ? ((time[index] - time[0]) / span) * 100 : 100);
  const y = (value) => (1 - (value - low) / (high - low)) * 100;
  const points = (series) =>
    series.map((value, index) => (value == null ? null : `${x(index).toFixed(2)},${y(value).toFixed(2)}`));
  // The "h0" makes a dot of a point that stands alone.
  const line = points(values).map((point, index, all) => point && (all[index - 1] ? `L${point}` : `M${point}h0`));
  const outline = band && [...points(band[0]), ...points(band[1]).reverse()].filter(Boolean);
  return html("div", { class: "plot" },
    html("div", { class: "scale" }, html("span", {}, label(high)), html("span", {}, label(low))),
    svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": true },
      svg("path", { class: "frame", d: "M0,0H100M0,100H100" }),
      outline && svg("polygon", { class: "band", points: outline.join(" ") }),
      threshold && svg("path", { class: "threshold", d: `M0,${y(threshold)}H100` }),
      svg("path", { class: "line", d: line.join("") })));
}
