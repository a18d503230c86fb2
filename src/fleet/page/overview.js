// The whole fleet: totals, fleet-wide incidents, and one page of devices.

import {
  account, activity, date, duration, html, linkTo, number, percent, plural, show, title, tone,
} from "./parts.js";

export const PAGE_SIZE = 100;
const CONDITIONS = ["alerting", "offline", "learning", "paused", "unknown", "healthy"];

export function showOverview(fleet, here) {
  show("headline", headline(fleet));
  showConditions(fleet, here);
  show("widespread", fleet.widespread.map((incident) => widespread(incident, fleet.now)));
  showAlertFilter(fleet.alerts, here.alert ?? "");
  const rows = fleet.devices.map((device) => row(device, fleet.now));
  const nothing = html("p", { class: "nothing" }, "No device to list. ", html("a", { href: "#" }, "Clear the filters"));
  show("devices", rows.length ? rows : nothing);
  showPages(fleet, here);
}

function headline({ conditions, total }) {
  const troubled = conditions.alerting + conditions.offline;
  if (!troubled) return `Nothing needs attention on ${plural(total, "device")}`;
  return `${number(troubled)} of ${plural(total, "device")} ${troubled === 1 ? "needs" : "need"} attention`;
}

function showConditions({ conditions, total }, here) {
  const present = CONDITIONS.filter((name) => conditions[name] || name === here.condition);
  const chip = (condition, count) =>
    html("a", { href: linkTo({ search: here.search, condition }), "aria-current": condition === here.condition },
      condition && html("span", { class: `dot ${condition}` }),
      title(condition ?? "all"),
      html("b", {}, number(count)));
  show("conditions", chip(undefined, total), present.map((name) => chip(name, conditions[name])));
  show("shares", present.map((name) => {
    const share = html("span", { class: name });
    share.style.flexGrow = conditions[name];
    return share;
  }));
}

function widespread(incident, now) {
  const { alert, devices, examples, since, latest } = incident;
  const others = devices - examples.length;
  const likely = alert === "offline" ? "the network or the power" : "weather, lighting or a rollout";
  return html("a", { class: `card incident ${tone(incident)}`, href: linkTo({ alert }) },
    html("small", {}, "Fleet-wide incident"),
    html("h2", {}, `${title(alert)} on ${plural(devices, "device")}`),
    html("span", { class: "age", title: date(since) }, `for ${duration(now - since)}`),
    html("p", {},
      `${examples.join(", ")}${others ? ` and ${number(others)} more` : ""}, raised within `,
      `${duration(Math.max(1, latest - since))}. Look for a shared cause, such as ${likely}.`));
}

function showAlertFilter(alerts, chosen) {
  const select = document.getElementById("alert");
  const names = [...new Set([...Object.keys(alerts), chosen])].filter(Boolean).sort();
  show("alert", html("option", { value: "" }, "Any alert"),
    names.map((name) => html("option", { value: name }, title(name))));
  if (select.value !== chosen) select.value = chosen;
}

function row(device, now) {
  const [first, ...others] = device.troubles;
  const also = others.map((it) => html("span", { class: `badge ${tone(it)}` }, title(it.alert)));
  const what = first ? account(first) : html("span", { class: "quiet" }, activity(device));
  if (also.length) what.lastChild.before(...also);
  return html("a", { class: `row ${first ? "troubled" : ""}`, href: linkTo({ device: device.name }) },
    html("span", { class: "name" },
      html("span", { class: `dot ${first ? tone(first) : device.condition}` }),
      html("bdi", {}, device.name)),
    what,
    html("span", { class: "age" }, first?.since != null && duration(now - first.since)),
    html("span", { class: "accuracy" }, device.condition !== "offline" && percent(device.estimated_accuracy)));
}

function showPages({ matching, devices, total }, here) {
  const page = Number(here.page ?? 0);
  const first = page * PAGE_SIZE;
  const folded = here.search || here.condition || here.alert ? 0 : total - matching;
  const turn = (to, text) => html("a", { href: linkTo({ ...here, page: to }) }, text);
  show("pages",
    html("span", {},
      devices.length && `${number(first + 1)}–${number(first + devices.length)} of ${number(matching)}`,
      folded && `, and ${number(folded)} in fleet-wide incidents`),
    page > 0 && turn(page - 1, "Previous"),
    first + PAGE_SIZE < matching && turn(page + 1, "Next"));
}
