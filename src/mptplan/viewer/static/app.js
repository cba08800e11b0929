// Joins the form, the address, the server, the canvas and the player.

import { Address } from "./address.js";
import { Camera } from "./camera.js";
import { Client, withBitmap } from "./client.js";
import { element, onClick } from "./dom.js";
import { Editor } from "./editor.js";
import { QueryForm } from "./form.js";
import { followGestures } from "./gestures.js";
import { copyCommand, showBusy, showDelay, showReply } from "./outcome.js";
import { Painter } from "./painter.js";
import { Player } from "./player.js";
import { boundsText } from "./poses.js";

const opening = await (await fetch("opening")).json();
const bounds = boundsText(opening.bounds);
const canvas = element("canvas");
const camera = new Camera(canvas, opening.bounds, opening.resolution);
const painter = new Painter(canvas, camera, opening, await withBitmap(opening.map));
const form = new QueryForm(element("query"), opening);
const address = new Address(form, opening.name);
const editor = new Editor(form, camera, { onEdit: replan, onCommit: commit, onRedraw: repaint });
const player = new Player(repaint);
const client = new Client(opening.run, onReply, onDelay);
// The reply that is drawn, and the pending animation frame.
let drawn = null;
let frame = 0;
// Whether the next result may lie beyond what is in view, for a reason other than a drag.
let mayNeedFitting = true;

function repaint() {
  frame ||= requestAnimationFrame(() => {
    frame = 0;
    painter.paint(drawn, Object.fromEntries(new FormData(element("layers"))), editor, player.vehicle);
  });
}

function replan() {
  showBusy();
  client.ask(form.request());
  element("player").hidden = !form.fields.trajectory.checked;
  repaint();
}

// A finished edit becomes an entry in the browser's history.
function commit(event) {
  mayNeedFitting ||= event?.target === form.fields.allow_unknown;
  form.tidy(event?.target);
  address.save();
  replan();
}

function restore() {
  mayNeedFitting = true;
  address.restore();
  replan();
}

function draw(reply) {
  drawn = reply;
  player.load(reply?.trajectory);
}

function onReply(reply, isNewest) {
  showReply(reply, isNewest, bounds);
  form.suggest(reply.preferences ?? {});
  draw(reply);
  if (isNewest && mayNeedFitting && camera.fitted) fit();
  mayNeedFitting &&= !isNewest;
}

function onDelay(activity) {
  showDelay(activity);
  draw(null);
}

// Shows the known cells, and whatever of the query and its result lies beyond them.
function fit() {
  const [first, across, up] = opening.map.corners;
  const known = [first, across, up, first.map((value, axis) => across[axis] + up[axis] - value)];
  const { path = [], region = [] } = drawn?.layers ?? {};
  camera.fit([...known, ...editor.poses.map(({ point }) => point), ...path, ...region]);
  repaint();
}

async function bringBack() {
  const { returns = [] } = await client.newest;
  returns.forEach((point, index) => point && form.move(form.poseInputs[index], point));
  commit();
  fit();
}

followGestures(canvas, camera, editor, repaint);
addEventListener("popstate", restore);
element("query").addEventListener("change", commit);
element("layers").addEventListener("change", repaint);
onClick("fit", fit);
onClick("bring-back", bringBack);
onClick("copy", () => {
  // On a touch screen a tap may leave the focus in a field, whose edit has then not been planned yet.
  element("query").querySelector(":focus")?.blur();
  copyCommand(client.newest);
});
new ResizeObserver(() => {
  camera.fit();
  repaint();
}).observe(canvas);

for (const [name, colour] of Object.entries(opening.colours)) {
  document.documentElement.style.setProperty(`--${name.replaceAll(" ", "-")}`, colour);
}
document.title = `${opening.name} - mptplan`;
element("name").textContent = opening.name;
element("size").textContent = `${bounds}; cells of ${opening.resolution} m`;
restore();
fit();
