// The query form. It holds the only copy of the start, the goal and the settings.

export class QueryForm {
  constructor(form, { query, choices, cars, resolution }) {
    Object.assign(this, { fields: form.elements, opening: query, cars });
    this.decimals = Math.max(2, Math.ceil(-Math.log10(resolution)) + 1);
    this.yaws = {};
    for (const [name, options] of Object.entries(choices)) {
      this.fields[name].append(...options.map((option) => new Option(option)));
    }
    for (const [name, value] of Object.entries(query)) {
      const field = this.fields[name];
      if (field) field[field.type === "checkbox" ? "checked" : "value"] = value;
    }
    this.fields.shape.value = query.footprint ? "footprint" : "disc";
    for (const end of ["start", "goal"]) this.setPose(end, query[end]);
    this.tidy();
  }

  get steered() {
    return this.fields.motion.value !== "holonomic";
  }

  hasHeading(end) {
    return this.steered && !(end === "goal" && this.fields.any_heading.checked);
  }

  // The numbers as typed, or null if they are no pose.
  typed(end) {
    const numbers = this.fields[end].value
      .split(/[\s,]+/)
      .filter(Boolean)
      .map(Number);
    return [2, 3].includes(numbers.length) && numbers.every(Number.isFinite) ? numbers : null;
  }

  // A heading that is out of use is remembered, for when the robot next needs one.
  pose(end) {
    const typed = this.typed(end);
    return typed && [typed[0], typed[1], typed[2] ?? this.yaws[end]];
  }

  setPose(end, [x, y, yaw]) {
    const round = (value, decimals) => Number(value.toFixed(decimals));
    this.write(end, [round(x, this.decimals), round(y, this.decimals), round(yaw, 2)]);
  }

  write(end, pose) {
    this.yaws[end] = pose[2];
    this.fields[end].value = pose.slice(0, this.hasHeading(end) ? 3 : 2).join(", ");
  }

  // Shows only the fields that the chosen robot uses.
  tidy() {
    const { fields, steered } = this;
    const polygon = steered && fields.shape.value === "footprint";
    const used = {
      shape: steered,
      any_heading: steered,
      yaw_tolerance: this.hasHeading("goal"),
      radius: !polygon,
      footprint: polygon,
      turning_radius: this.cars.includes(fields.motion.value),
    };
    for (const [name, isUsed] of Object.entries(used)) {
      fields[name].disabled = fields[name].closest("label").hidden = !isUsed;
    }
    for (const end of ["start", "goal"]) if (this.typed(end)) this.write(end, this.pose(end));
  }

  // What cannot be read is sent as typed, so that the server's message names it.
  request() {
    const { reverse_penalty, cusp_penalty } = this.opening;
    const request = { reverse_penalty, cusp_penalty };
    for (const { name, type, value, checked, disabled } of this.fields) {
      if (!name || disabled) continue;
      request[name] = type === "checkbox" ? checked : type === "number" && value ? Number(value) : value;
    }
    for (const end of ["start", "goal"]) request[end] = this.typed(end) ?? request[end];
    return request;
  }
}
