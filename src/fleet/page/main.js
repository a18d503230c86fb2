// Asks the server for what the address names, again and again.

import { showDevice } from "./device.js";
import { PAGE_SIZE, showOverview } from "./overview.js";
import { html, linkTo, number, place, plural, show } from "./parts.js";

const INTERVAL_MS = 400;
const HIDDEN_INTERVAL_MS = 5000;
const TIMEOUT_MS = 10000;

const search = document.getElementById("search");
const alertFilter = document.getElementById("alert");
let timer;
let latest = 0;
/** The list that a device's page leads back to. */
let listLink = "#";

async function get(path, parameters) {
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const response = await fetch(`${path}?${new URLSearchParams(parameters)}`, { signal });
  if (response.status === 404) return null;
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

function fetchView({ device, search = "", condition = "", alert = "", page = 0 }) {
  if (device) return Promise.all([get("api/fleet", { limit: 0 }), get("api/device", { name: device })]);
  const fold = !(search || condition || alert);
  const offset = page * PAGE_SIZE;
  return Promise.all([get("api/fleet", { search, condition, alert, fold, offset, limit: PAGE_SIZE })]);
}

async function refresh() {
  clearTimeout(timer);
  const request = ++latest;
  const here = place();
  try {
    const [fleet, device] = await fetchView(here);
    if (request === latest) render(here, fleet, device);
  } catch (error) {
    if (request === latest) showLink("No server", [`This view is not live: ${error.message}`]);
  }
  if (request === latest) timer = setTimeout(refresh, document.hidden ? HIDDEN_INTERVAL_MS : INTERVAL_MS);
}

function render(here, fleet, device) {
  const section = here.device ? "device" : fleet.total ? "overview" : "empty";
  for (const id of ["device", "overview", "empty"]) document.getElementById(id).hidden = id !== section;
  if (here.device) {
    showDevice(here.device, device, listLink);
  } else {
    listLink = linkTo(here);
    showOverview(fleet, here);
  }
  const troubled = fleet.conditions.alerting + fleet.conditions.offline;
  document.title = `${troubled ? `(${number(troubled)}) ` : ""}${here.device ?? "lenswatch"}`;
  showLink(fleet.broker.connected ? null : "No broker", notices(fleet));
  const counts = Object.entries(fleet.messages).filter(([name, count]) => count || name === "accepted");
  show("messages", `Messages: ${counts.map(([name, count]) => `${number(count)} ${name.replace("_", " ")}`).join(", ")}`);
}

function notices({ broker, forgotten, incomplete, messages }) {
  return [
    !broker.connected && `This view is not live. No connection to the broker: ${broker.error}.`,
    incomplete && "The broker dropped retained messages, so devices that are offline may be missing. Raise its max_queued_messages.",
    forgotten && `The fleet is too large, and ${plural(forgotten, "device")} had to be forgotten. Raise --max-devices.`,
    messages.newer_version && "Some devices run a later version, and their alerts are not shown. Upgrade this server.",
  ].filter(Boolean);
}

function showLink(fault, notices) {
  document.body.classList.toggle("stale", Boolean(fault));
  show("link", html("span", { class: `dot ${fault ? "critical" : "healthy"}` }), fault ?? "Live");
  show("notices", notices.map((text) => html("p", { class: "notice" }, text)));
}

function filter(change) {
  history.replaceState(null, "", linkTo({ ...place(), ...change, page: 0 }));
  refresh();
}

function arrive() {
  search.value = place().search ?? "";
  scrollTo(0, 0);
  refresh();
}

search.addEventListener("input", () => filter({ search: search.value }));
alertFilter.addEventListener("change", () => filter({ alert: alertFilter.value }));
addEventListener("hashchange", arrive);
document.addEventListener("visibilitychange", refresh);
arrive();
