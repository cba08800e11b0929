// The query form. It holds the only copy of the poses, the zones and the settings.

import { element, make } from "./dom.js";
import { parsePolygon, parsePose, polygonText, poseText, snapped, toDegrees, toRadians } from "./poses.js";

// The fields that can be repeated, and the title of each of their rows.
const ROW_TITLES = { via: "Stop", keep_out: "Zone" };
const CHOICE_TITLES = {
  guide: { mpt: "transformer (mpt)", geodesic: "geodesic (no learning)", unet: "U-Net (unet)" },
  objective: { drive: "drive (good to follow)", length: "length (shortest)" },
  motion: { dubins: "dubins (car, forwards)", "reeds-shepp": "reeds-shepp (car)" },
};

const textOf = (field) => (field.type === "checkbox" ? String(field.checked) : field.value);

export class QueryForm {
  // The yaw that each pose last had, for when it next needs one.
  yaws = new WeakMap();

  constructor(form, opening) {
    Object.assign(this, { form, opening, fields: form.elements });
    for (const [name, choices] of Object.entries(opening.choices)) {
      const options = choices.map((choice) => new Option(CHOICE_TITLES[name]?.[choice] ?? choice, choice));
      this.fields[name].append(...options);
    }
    this.suggest(opening.limits);
    this.defaults = new Map(this.used.map((field) => [field.name, textOf(field)]));
  }

  get used() {
    return [...this.fields].filter((field) => field.name && !field.disabled);
  }

  get hasHeading() {
    return this.fields.motion.value !== "holonomic" || this.fields.shape.value === "footprint";
  }

  rows(name) {
    return [...element(`${name}-rows`).querySelectorAll("input")];
  }

  // The inputs of the start, the stops and the goal, in that order.
  get poseInputs() {
    return [this.fields.start, ...this.rows("via"), this.fields.goal];
  }

  // Moves a pose, which keeps its yaw.
  move(input, point) {
    const yaw = parsePose(input.value)?.slice(2) ?? [];
    input.value = poseText([...snapped(point, this.opening.resolution), ...yaw]);
  }

  // Gives a pose a yaw in degrees, or takes it away.
  turn(input, yaw) {
    const pose = parsePose(input.value);
    if (!pose) return;
    this.yaws.set(input, yaw ?? pose[2] ?? this.yaws.get(input));
    input.value = poseText([pose[0], pose[1], ...(yaw === null ? [] : [yaw])]);
  }

  requireYaw(input, isRequired) {
    this.turn(input, isRequired ? (parsePose(input.value)?.[2] ?? this.yaws.get(input) ?? 0) : null);
  }

  setZone(input, corners) {
    input.value = polygonText(corners.map((corner) => snapped(corner, this.opening.resolution)));
  }

  // Adds a stop or a zone, and returns its input.
  addRow(name, value = "") {
    const input = make("input", { name, value, spellcheck: false });
    const remove = make("button", { type: "button" }, "×");
    const row = make(
      "label",
      { className: "row" },
      make("span", { className: `key ${name}` }),
      input,
      remove,
    );
    remove.addEventListener("click", () => {
      row.remove();
      this.form.dispatchEvent(new Event("change"));
    });
    element(`${name}-rows`).append(row);
    return input;
  }

  // Shows, in each field that is left empty, the value that then applies.
  suggest(values) {
    for (const [name, value] of Object.entries(values)) {
      const field = this.fields.namedItem(name);
      if (field && value !== null) field.placeholder = Number(value.toFixed(3));
    }
  }

  // Writes the poses in one form, numbers the rows, and shows only the fields that the query uses.
  tidy(changed) {
    const { fields, hasHeading } = this;
    const anyHeading = element("any-heading");
    if (changed === anyHeading) this.requireYaw(fields.goal, !anyHeading.checked);
    if (changed && hasHeading !== this.hadHeading) {
      for (const input of hasHeading ? [fields.goal] : this.poseInputs) this.requireYaw(input, hasHeading);
    }
    if (hasHeading) this.requireYaw(fields.start, true);
    for (const input of this.poseInputs) this.turn(input, parsePose(input.value)?.[2] ?? null);
    this.hadHeading = hasHeading;
    anyHeading.checked = parsePose(fields.goal.value)?.length === 2;

    for (const [name, title] of Object.entries(ROW_TITLES)) {
      this.rows(name).forEach((input, index) => {
        input.previousSibling.textContent = `${title} ${index + 1}`;
        input.nextSibling.ariaLabel = `Remove ${title.toLowerCase()} ${index + 1}`;
      });
    }
    const isCar = this.opening.cars.includes(fields.motion.value);
    const canReverse = ["differential", "reeds-shepp"].includes(fields.motion.value);
    for (const [field, isUsed] of [
      [anyHeading, hasHeading],
      [fields.yaw_tolerance, hasHeading],
      [fields.radius, fields.shape.value === "disc"],
      [fields.footprint, fields.shape.value === "footprint"],
      [fields.turning_radius, isCar],
      [fields.reverse_penalty, canReverse],
      [fields.cusp_penalty, canReverse],
      ...Object.keys(this.opening.limits).map((name) => [fields[name], fields.trajectory.checked]),
    ]) {
      field.disabled = field.closest("label").hidden = !isUsed;
    }
  }

  // Returns a name and a text for each field that differs from its default. `load` takes them.
  entries() {
    const isPose = (field) => this.poseInputs.includes(field) && parsePose(field.value);
    return this.used
      .filter((field) => textOf(field) !== this.defaults.get(field.name))
      .map((field) => [field.name, isPose(field) ? parsePose(field.value).join() : textOf(field)]);
  }

  load(entries) {
    this.form.reset();
    for (const name of Object.keys(ROW_TITLES)) element(`${name}-rows`).replaceChildren();
    for (const [name, text] of entries) {
      if (Object.hasOwn(ROW_TITLES, name)) this.addRow(name, text);
      else if (this.defaults.has(name)) {
        Object.assign(this.fields[name], { value: text, checked: text === "true" });
      }
    }
    this.tidy();
  }

  // Loads the query that the server proposes.
  loadOpening() {
    const { start, goal, ...settings } = this.opening.query;
    const entries = Object.entries({ shape: settings.footprint ? "footprint" : "disc", ...settings });
    this.load(entries.map(([name, value]) => [name, String(value)]));
    for (const [input, [x, y, yaw]] of [
      [this.fields.start, start],
      [this.fields.goal, goal],
    ]) {
      this.move(input, [x, y]);
      this.yaws.set(input, Math.round(toDegrees(yaw)));
      this.requireYaw(input, this.hasHeading);
    }
    this.tidy();
  }

  request() {
    const request = { via: [], keep_out: [] };
    for (const field of this.used) {
      // What cannot be read is sent as typed, so that the server's message names it.
      const value = this.read(field) ?? field.value;
      if (Object.hasOwn(ROW_TITLES, field.name)) request[field.name].push(value);
      else if (value !== "" || field.required) request[field.name] = value;
    }
    return request;
  }

  // Returns a field's value in the server's units, or null.
  read(field) {
    const { name, value } = field;
    if (field.type === "checkbox") return field.checked;
    if (name === "keep_out") return parsePolygon(value);
    if (this.poseInputs.includes(field)) {
      return parsePose(value)?.map((number, index) => (index === 2 ? toRadians(number) : number));
    }
    if (field.inputMode !== "decimal" || !value.trim() || !Number.isFinite(Number(value))) return null;
    return name === "yaw_tolerance" ? toRadians(Number(value)) : Number(value);
  }
}
