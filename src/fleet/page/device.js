// One device: what is wrong now, its plots and its past incidents.

import { account, activity, date, duration, html, number, percent, show, title, tone } from "./parts.js";
import { plot } from "./plot.js";

export function showDevice(name, device, listLink) {
  const back = html("a", { class: "back", href: listLink }, "← All devices");
  const heading = html("h1", {}, html("bdi", {}, name));
  if (!device) return show("device", back, heading, html("p", {}, "No device of this name has reported."));
  const past = device.incidents.filter((incident) => incident.until != null);
  show("device", back, heading, facts(device), troubles(device), model(device), scores(device),
    html("h2", {}, "Past incidents"),
    html("div", { class: "card list" }, past.length
      ? past.map((it) => entry(it, `${date(it.since)}, for ${duration(it.until - it.since)}`))
      : html("p", { class: "nothing" }, "None since this server started.")));
}

function facts({ mode, baseline, last_seen, now, figures }) {
  const facts = [
    ["Mode", mode && title(mode)],
    ["Last heard", last_seen && `${duration(now - last_seen)} ago`],
    ["Frame rate", figures.fps != null && `${number(Math.round(figures.fps * 10) / 10)} fps`],
    ["Baseline", baseline],
    ["Dropped frames", figures.dropped_frames && number(figures.dropped_frames)],
    ["Unsent messages", figures.outbox_depth && number(figures.outbox_depth)],
    ["Lost events", figures.shed_events && number(figures.shed_events)],
  ];
  return html("dl", {}, facts.filter(([, value]) => value).map(([name, value]) =>
    html("div", {}, html("dt", {}, name), html("dd", {}, value))));
}

function troubles(device) {
  const entries = device.troubles.map((it) => entry(it, it.since != null && `for ${duration(device.now - it.since)}`));
  const calm = html("p", { class: "entry calm" }, html("span", { class: `dot ${device.condition}` }), activity(device));
  return html("div", { class: "card list" }, entries.length ? entries : calm);
}

function entry(trouble, when) {
  return html("div", { class: "entry" }, account(trouble), html("span", { class: "age" }, when));
}

const hasValues = (values) => values.some((value) => value != null);

function model({ plots, figures }) {
  const band = [plots.estimated_accuracy_low, plots.estimated_accuracy_high];
  const shown = [
    ["estimated_accuracy", "Estimated accuracy, with its 95 % interval", band],
    ["confidence", "Mean confidence"],
  ].filter(([key]) => hasValues(plots[key]));
  const lowest = Math.min(0.8, ...[...band[0], ...plots.estimated_accuracy, ...plots.confidence].filter((it) => it != null));
  const range = [Math.floor(lowest * 10) / 10, 1];
  return html("div", {}, shown.length && [
    html("h2", {}, "Model", span(plots.time)),
    html("div", { class: "plots large" }, shown.map(([key, name, band]) =>
      figure(name, percent(figures[key]), "", plot({ time: plots.time, values: plots[key], band, range, label: percent })))),
  ]);
}

/** Open alerts first; the rest keep their places, so that the eye can stay on one. */
function scores({ plots, scores, troubles }) {
  const open = (alert) => troubles.find((trouble) => trouble.alert === alert);
  const alerts = Object.keys(plots.scores).filter((alert) => hasValues(plots.scores[alert]));
  const figures = [...alerts.filter(open), ...alerts.filter((alert) => !open(alert))].map((alert) => {
    const values = plots.scores[alert];
    const range = [0, Math.max(2, Math.ceil(Math.max(...values)))];
    const drawing = plot({ time: plots.time, values, range, threshold: 1, label: String });
    return figure(title(alert), scores[alert]?.toFixed(2), open(alert) ? tone(open(alert)) : "", drawing);
  });
  return html("div", {},
    html("h2", {}, "Scores", span(plots.time, ", with the threshold dashed")),
    figures.length
      ? html("div", { class: "plots" }, figures)
      : html("p", { class: "card nothing" }, "No scores yet. They come with the device's next telemetry."));
}

function span(time, note = "") {
  return time.length > 1 && html("small", {}, `over ${duration(time.at(-1) - time[0])}${note}`);
}

function figure(name, value, tone, drawing) {
  return html("figure", { class: `card ${tone}` }, html("figcaption", {}, name, html("b", {}, value)), drawing);
}
