// The result in words and figures, and the command that gives it.

import { element, make } from "./dom.js";

const DELAYS = {
  planning: ["Planning", "The search is still running."],
  preparing: ["Preparing", "The map is being prepared for this robot and these costs."],
  compiling: [
    "Compiling",
    "This takes up to a minute, once for each kind of robot. Later runs start at once.",
  ],
};
const PROOF_KEYS = {
  start: "The robot cannot leave the orange area. The cross marks where it is stopped.",
  goal: "The goal cannot be reached from outside the orange area. The cross marks where the way is closed.",
};

const milliseconds = (seconds) =>
  `${(seconds * 1000).toFixed(seconds < 0.01 ? 2 : seconds < 0.1 ? 1 : 0)} ms`;

export function showBusy() {
  element("outcome").ariaBusy = element("command").ariaBusy = true;
  element("copy").textContent = "Copy";
}

export function showDelay(activity) {
  const [headline, detail] = DELAYS[activity];
  write({ headline, detail, kind: "delayed" });
}

// `bounds` says where the map lies.
export function showReply(reply, isNewest, bounds) {
  const { status, command, guidance } = reply;
  const isOffMap = reply.returns?.some(Boolean);
  element("outcome").ariaBusy = element("command").ariaBusy = !isNewest;
  if (status === "solved") {
    write({ headline: `${reply.length.toFixed(2)} m`, guidance, command, figures: figuresOf(reply) });
    return;
  }
  const notes = [isOffMap && `The map has ${bounds}.`, PROOF_KEYS[reply.layers?.proof?.end]];
  write({
    headline: status ?? "Cannot plan",
    detail: reply.message ?? reply.error,
    note: notes.filter(Boolean).join(" "),
    guidance: reply.timings?.search && !reply.layers.proof ? guidance : "",
    kind: "failed",
    command,
    isOffMap,
  });
}

// Copies the command once the query on screen has its reply. If there is none, the clipboard is left alone.
export async function copyCommand(promisedReply) {
  const text = promisedReply.then(({ command, error }) => {
    if (!command) throw new Error(error);
    return new Blob([command], { type: "text/plain" });
  });
  try {
    // Browsers allow a write only during the click, so this one is given a promise.
    await Promise.all([text, navigator.clipboard.write([new ClipboardItem({ "text/plain": text })])]);
    element("copy").textContent = "Copied";
  } catch {
    element("copy").textContent = "Not copied";
  }
}

function figuresOf({ cost, clearance, cusps, vertices, timings, trajectory }) {
  return [
    ["Cost", cost.toFixed(2)],
    ["Clearance", clearance === null ? "any" : `${clearance.toFixed(2)} m`],
    ["Cusps", cusps],
    ["To drive", trajectory ? `${trajectory.time.at(-1).toFixed(1)} s` : "–"],
    ["Vertices", vertices.toLocaleString("en")],
    ...Object.entries(timings).map(([stage, seconds]) => [stage, milliseconds(seconds)]),
  ];
}

function write({ kind = "", figures = [], isOffMap = false, ...texts }) {
  element("outcome").className = kind;
  for (const id of ["headline", "detail", "note", "guidance", "command"]) {
    element(id).textContent = texts[id] ?? "";
  }
  element("figures").replaceChildren(
    ...figures.map(([name, value]) => make("div", {}, make("dt", {}, name), make("dd", {}, value))),
  );
  element("bring-back").hidden = !isOffMap;
}
