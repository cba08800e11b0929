// Joins the form, the pointer, the server and the canvas. Text reaches the page only through textContent.

import { Camera } from "./camera.js";
import { Client, withBitmap } from "./client.js";
import { QueryForm } from "./form.js";
import { Painter } from "./painter.js";

// In pixels: how far a heading's knob is from its pose, and how near a pointer must come to take either.
const KNOB_DISTANCE = 34;
const GRAB_DISTANCE = 15;

const element = (id) => document.getElementById(id);
const opening = await (await fetch("opening")).json();
const map = await withBitmap(opening.map);
const canvas = element("canvas");
const camera = new Camera(canvas, map, opening.resolution);
const painter = new Painter(canvas, camera, opening.colours);
const form = new QueryForm(element("query"), opening);
const client = new Client(showReply);
let layers = null;
let drag = null;
let frame = 0;

function handles() {
  return ["start", "goal"]
    .filter((end) => form.pose(end))
    .map((end) => {
      const pose = form.pose(end);
      const [x, y] = camera.frame.toCanvas(pose[0], pose[1]);
      const knob = [x + KNOB_DISTANCE * Math.cos(pose[2]), y - KNOB_DISTANCE * Math.sin(pose[2])];
      return { end, pose, pixel: [x, y], knob: form.hasHeading(end) ? knob : null };
    });
}

function repaint() {
  cancelAnimationFrame(frame);
  const shown = Object.fromEntries(new FormData(element("layers")));
  frame = requestAnimationFrame(() => painter.paint(map, layers, shown, handles()));
}

function replan() {
  element("outcome").ariaBusy = true;
  client.ask(form.request());
  repaint();
}

function showReply(reply, isNewest) {
  const solved = reply.status === "solved";
  element("outcome").ariaBusy = !isNewest;
  element("outcome").classList.toggle("failed", !solved);
  element("headline").textContent = solved ? `${reply.length.toFixed(2)} m` : (reply.status ?? "Cannot plan");
  const effort = reply.vertices
    ? `${reply.vertices.toLocaleString("en")} vertices, guide ${reply.guide}`
    : "a direct connection";
  element("detail").textContent = solved ? effort : (reply.message ?? reply.error);
  const cell = (tag, textContent) => Object.assign(document.createElement(tag), { textContent });
  const milliseconds = (seconds) =>
    `${(seconds * 1000).toFixed(seconds < 0.01 ? 2 : seconds < 0.1 ? 1 : 0)} ms`;
  const stages = Object.entries(reply.timings ?? {});
  element("timings").replaceChildren(
    ...stages.flatMap(([stage, time]) => [cell("dt", stage), cell("dd", milliseconds(time))]),
  );
  element("command").textContent = reply.command ?? "";
  element("copy").textContent = "Copy";
  layers = reply.layers;
  repaint();
}

const pixelOf = (event) => [event.offsetX, event.offsetY];

// Returns what dragging from a pixel would do: turn an end, move one, or nothing.
function grabAt(pixel) {
  const isNear = (point) => point && Math.hypot(point[0] - pixel[0], point[1] - pixel[1]) < GRAB_DISTANCE;
  const held = camera.frame.toWorld(...pixel);
  for (const {
    end,
    pose: [x, y, yaw],
    pixel: centre,
    knob,
  } of handles().reverse()) {
    if (isNear(centre)) return ([toX, toY]) => form.setPose(end, [x + toX - held[0], y + toY - held[1], yaw]);
    if (isNear(knob))
      return ([toX, toY]) => form.write(end, [x, y, Number(Math.atan2(toY - y, toX - x).toFixed(2))]);
  }
  return null;
}

canvas.addEventListener("pointerdown", (event) => {
  if (event.button !== 0 || !event.isPrimary) return;
  canvas.setPointerCapture(event.pointerId);
  drag = { move: grabAt(pixelOf(event)), held: camera.frame.toWorld(...pixelOf(event)) };
});
canvas.addEventListener("lostpointercapture", () => (drag = null));
canvas.addEventListener("pointermove", (event) => {
  if (!event.isPrimary) return;
  const pixel = pixelOf(event);
  if (drag?.move) {
    drag.move(camera.frame.toWorld(...pixel));
    replan();
  } else if (drag) {
    camera.pin(drag.held, pixel);
    repaint();
  }
  canvas.style.cursor = drag ? "grabbing" : grabAt(pixel) ? "grab" : "crosshair";
  element("cursor").textContent = camera.frame
    .toWorld(...pixel)
    .map((value) => value.toFixed(form.decimals))
    .join(", ");
});
canvas.addEventListener(
  "wheel",
  (event) => {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30);
    camera.zoom(Math.exp(-pixels / 500), pixelOf(event));
    repaint();
  },
  { passive: false },
);

element("query").addEventListener("change", () => {
  form.tidy();
  replan();
});
element("layers").addEventListener("change", repaint);
element("fit").addEventListener("click", () => {
  camera.fit();
  repaint();
});
element("copy").addEventListener("click", async () => {
  await navigator.clipboard.writeText(element("command").textContent);
  element("copy").textContent = "Copied";
});
new ResizeObserver(repaint).observe(canvas);

for (const [name, colour] of Object.entries(opening.colours)) {
  document.documentElement.style.setProperty(`--${name}`, colour);
}
document.title = `${opening.name} - mptplan`;
element("name").textContent = opening.name;
element("size").textContent = `${opening.size.join(" × ")} cells of ${opening.resolution} m`;
replan();
