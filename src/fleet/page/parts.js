// Small pieces that the overview and a device's page share.

/** An element. Children that are strings become text, never markup. */
export function html(tag, attributes, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat().filter(Boolean));
  return node;
}

/** Changes only what differs, so that focus, selection and a click under way survive. */
export function show(id, ...children) {
  patch(document.getElementById(id), html("div", {}, ...children));
}

function patch(parent, wanted) {
  const fresh = [...wanted.childNodes];
  fresh.forEach((node, index) => {
    const old = parent.childNodes[index];
    if (!old) parent.append(node);
    else if (old.isEqualNode(node)) return;
    else if (old.hasChildNodes() && old.cloneNode().isEqualNode(node.cloneNode())) patch(old, node);
    else old.replaceWith(node);
  });
  while (parent.childNodes.length > fresh.length) parent.lastChild.remove();
}

/** What is shown lives in the address, so that any view can be bookmarked or sent. */
export function place() {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

export function linkTo(wanted) {
  return `#${new URLSearchParams(Object.entries(wanted).filter(([, value]) => value))}`;
}

export function title(name) {
  return name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");
}

export function number(value) {
  return value.toLocaleString("en");
}

export function plural(count, noun) {
  return `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
}

export function percent(share) {
  return share == null ? "" : `${Math.round(share * 100)} %`;
}

export function duration(seconds) {
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  if (minutes < 1) return `${Math.max(0, seconds)} s`;
  if (hours < 1) return `${minutes} min`;
  if (hours < 24) return `${hours} h ${minutes % 60} min`;
  return `${Math.floor(hours / 24)} d ${hours % 24} h`;
}

export function date(unix) {
  return new Date(unix * 1000).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
}

/** The class that gives a trouble its colour. */
export function tone(trouble) {
  return trouble.alert === "offline" ? "offline" : trouble.severity;
}

/** An alert's name, its severity in words, and its sentence. */
export function account(trouble) {
  const notes = [
    trouble.alert !== "offline" && trouble.severity,
    trouble.cause && `caused by ${title(trouble.cause).toLowerCase()}`,
    trouble.widespread && "fleet-wide",
  ];
  return html("span", { class: `account ${tone(trouble)}` },
    html("span", { class: "badge" }, title(trouble.alert)),
    html("small", {}, notes.filter(Boolean).join(" · ")),
    html("span", { class: "message" }, trouble.message));
}

/** What a device with no trouble is doing. */
export function activity({ condition, connected, learning }) {
  if (!connected) return "Reconnecting";
  if (condition === "unknown") return "Waiting for its state";
  if (condition === "learning" && learning?.of_seconds) {
    return `Learning, ${percent(learning.seconds / learning.of_seconds)} done`;
  }
  return title(condition);
}
