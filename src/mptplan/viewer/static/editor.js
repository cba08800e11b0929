// Edits the query on the map: drags poses and zones' corners, places stops and zones, and pins a coordinate.

import { element, onClick } from "./dom.js";
import { distance } from "./gestures.js";
import { parsePolygon, parsePose, snapped, toDegrees, toRadians } from "./poses.js";

// In pixels: how far a heading's knob is from its pose, and how near a pointer must come to take a handle.
const KNOB_DISTANCE = 34;
const GRAB_DISTANCE = 15;
const HINTS = {
  none: "Drag a dot or the map. Click to pin a coordinate.",
  stop: "Click where the robot should pass.",
  zone: "Drag a rectangle, or click each corner and then the first again.",
};

export class Editor {
  // What a click places: "stop", "zone" or "none".
  tool = "none";
  // The corners of the zone being drawn.
  sketch = [];
  pin = null;

  // `onEdit` is called during a drag, `onCommit` when an edit is complete, and `onRedraw` for anything else.
  constructor(form, camera, { onEdit, onCommit, onRedraw }) {
    Object.assign(this, { form, camera, onEdit, onCommit, onRedraw });
    for (const tool of ["stop", "zone"]) {
      onClick(`add-${tool}`, () => this.choose(this.tool === tool ? "none" : tool));
    }
    for (const end of ["start", "goal"]) {
      onClick(`pin-${end}`, () => {
        form.move(form.fields[end], this.pin);
        this.finish();
      });
    }
    onClick("unpin", () => this.setPin(null));
    addEventListener("keydown", ({ key }) => key === "Escape" && this.choose("none"));
    element("hint").textContent = HINTS.none;
  }

  // The start, the stops and the goal, with their yaws in radians and their places on the canvas.
  get poses() {
    const { toCanvas } = this.camera.frame;
    return this.form.poseInputs.flatMap((input, number) => {
      const typed = parsePose(input.value);
      if (!typed) return [];
      const [pixel, yaw] = [toCanvas(...typed), typed.length === 3 ? toRadians(typed[2]) : null];
      const knob =
        yaw === null
          ? null
          : [pixel[0] + KNOB_DISTANCE * Math.cos(yaw), pixel[1] - KNOB_DISTANCE * Math.sin(yaw)];
      return { input, number, point: typed.slice(0, 2), yaw, pixel, knob };
    });
  }

  get zones() {
    return this.form.rows("keep_out").map((input) => ({ input, corners: parsePolygon(input.value) ?? [] }));
  }

  // Returns the handle nearest a pixel, if one is in reach. Its `move` takes a point of the world.
  handleAt(pixel) {
    if (this.tool !== "none") return null;
    const { form } = this;
    const handles = this.poses.reverse().flatMap(({ input, point: [x, y], pixel, knob }) => {
      const turn = ([toX, toY]) => form.turn(input, Math.round(toDegrees(Math.atan2(toY - y, toX - x))));
      return [{ pixel, move: (to) => form.move(input, to) }, ...(knob ? [{ pixel: knob, move: turn }] : [])];
    });
    for (const { input, corners } of this.zones) {
      corners.forEach((corner, index) => {
        const move = (to) => form.setZone(input, corners.with(index, to));
        handles.push({ pixel: this.camera.frame.toCanvas(...corner), move });
      });
    }
    const [nearest] = handles.sort((one, other) => distance(one.pixel, pixel) - distance(other.pixel, pixel));
    return nearest && distance(nearest.pixel, pixel) < GRAB_DISTANCE ? nearest : null;
  }

  grab(pixel) {
    const [x, y] = this.camera.frame.toWorld(...pixel);
    if (this.tool === "zone" && !this.sketch.length) {
      const move = ([toX, toY]) => {
        this.sketch = [
          [x, y],
          [toX, y],
          [toX, toY],
          [x, toY],
        ];
        this.onRedraw();
      };
      return { move, drop: () => this.closeZone() };
    }
    const handle = this.handleAt(pixel);
    if (!handle) return null;
    const [fromX, fromY] = this.camera.frame.toWorld(...handle.pixel);
    const move = ([toX, toY]) => {
      handle.move([fromX + toX - x, fromY + toY - y]);
      this.onEdit();
    };
    return { move, drop: this.onCommit };
  }

  click(pixel) {
    const point = this.camera.frame.toWorld(...pixel);
    const isUnder = (corner) => distance(this.camera.frame.toCanvas(...corner), pixel) < GRAB_DISTANCE;
    if (this.tool === "none") {
      this.setPin(this.snap(point));
    } else if (this.tool === "stop") {
      this.form.move(this.form.addRow("via"), point);
      this.finish();
    } else if (!this.sketch.some(isUnder)) {
      this.sketch.push(point);
      this.onRedraw();
    } else if (this.sketch.length >= 3) {
      this.closeZone();
    }
  }

  hover(pixel) {
    element("cursor").textContent = `${this.snap(this.camera.frame.toWorld(...pixel)).join(", ")} m`;
  }

  snap(point) {
    return snapped(point, this.form.opening.resolution);
  }

  closeZone() {
    if (this.sketch.length) this.form.setZone(this.form.addRow("keep_out"), this.sketch);
    this.finish();
  }

  finish() {
    this.choose("none");
    this.onCommit();
  }

  choose(tool) {
    Object.assign(this, { tool, sketch: [] });
    for (const name of ["stop", "zone"]) element(`add-${name}`).ariaPressed = tool === name;
    element("hint").textContent = HINTS[tool];
    this.setPin(null);
  }

  setPin(point) {
    this.pin = point;
    element("pin").hidden = !point;
    element("pointer").hidden = Boolean(point);
    element("pinned").textContent = point?.join(", ") ?? "";
    this.onRedraw();
  }
}
