// Draws the map, a result's layers, the query's handles and the moving robot.

// In pixels: half a heading arrow's length, and the side of a square that holds at most one arrow.
const ARROW = 5;
const ARROW_SPACING = 28;

const closed = (corners) => [...corners, ...corners.slice(0, 1)];

export class Painter {
  // `bounds` are the corners of the whole map. Its image covers only the part that has known cells.
  constructor(canvas, camera, { colours, bounds }, map) {
    Object.assign(this, { canvas, camera, colours, bounds, map, context: canvas.getContext("2d") });
  }

  // `reply` is null while there is no result to show, and `shown` says which of its layers to draw.
  paint(reply, shown, { poses, zones, sketch, pin }, vehicle) {
    const { canvas, context, colours } = this;
    const layers = reply?.layers;
    // The guide's layers and the tree would hide a proof's area.
    if (layers?.proof) shown = {};
    [canvas.width, canvas.height] = this.camera.size.map((pixels) => Math.round(pixels * devicePixelRatio));
    this.toCanvas = this.camera.frame.toCanvas;
    context.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(context, { lineCap: "round", lineJoin: "round", textBaseline: "middle" });
    context.font = "600 11px system-ui, sans-serif";

    this.stroke([this.line(closed(this.bounds))], colours.text, 1);
    this.fill(colours.unknown);
    this.image(this.map);
    // Darkening shades free and unknown cells, and leaves the walls as they are.
    context.globalCompositeOperation = "darken";
    if (layers?.probability && shown.probability) this.image(layers.probability);
    if (layers?.proof) this.image(layers.proof.area);
    context.globalCompositeOperation = "source-over";
    zones.forEach(({ corners }, index) => this.zone(corners, index + 1));
    this.zone(sketch, "");
    if (layers) this.result(layers, reply.trajectory, shown);
    for (const pose of poses) this.handle(pose, layers);
    if (layers?.proof) this.cross(layers.proof.place, colours.stopped, Math.PI / 4, 3.5);
    if (pin) this.cross(pin, colours.wall, 0, 1.5);
    if (layers && vehicle) this.vehicle(vehicle, layers);
  }

  result(layers, trajectory, shown) {
    const { colours } = this;
    const edges = (rows) => rows.map(([x, y, toX, toY]) => [this.toCanvas(x, y), this.toCanvas(toX, toY)]);
    if (shown.region) this.stroke(edges(layers.region), colours.region, 1.3);
    if (shown.tree) this.stroke(edges(layers.tree), `${colours.tree}70`, layers.tree.length > 1500 ? 0.6 : 1);
    if (shown.headings) this.headings(layers.headings);
    const path = [this.line(layers.path)];
    this.stroke(path, "#ffffffcc", 6);
    for (const pose of layers.robots) this.robot(pose, layers.outline, layers.nose, colours.path);
    if (trajectory && shown.trajectory) {
      this.stroke(
        [trajectory.x.map((x, row) => this.toCanvas(x, trajectory.y[row]))],
        colours.trajectory,
        1.5,
      );
    }
    this.stroke(path, colours.path, 3);
  }

  // Draws one arrow in each square, so that more appear on zooming in. The squares move with the map.
  headings(poses) {
    const side = ARROW_SPACING / this.camera.pixelsPerMetre;
    const squareOf = ([x, y]) => `${Math.floor(x / side)} ${Math.floor(y / side)}`;
    const spaced = new Map(poses.map((pose) => [squareOf(pose), pose]));
    const arrows = [...spaced.values()].flatMap((pose) => this.arrow(pose));
    this.stroke(arrows, `${this.colours.heading}a0`, 1);
  }

  zone(corners, title) {
    if (!corners.length) return;
    const { colours, context } = this;
    const pixels = this.line(corners);
    this.stroke([closed(pixels)], colours.stopped, 1);
    context.fillStyle = `${colours["keep-out"]}b0`;
    context.fill("evenodd");
    for (const pixel of pixels) this.dot(pixel, 3, "white", colours.stopped);
    const centre = [0, 1].map((axis) => pixels.reduce((sum, pixel) => sum + pixel[axis], 0) / pixels.length);
    this.text(title, centre, colours.stopped);
  }

  line(points) {
    return points.map((point) => this.toCanvas(...point));
  }

  image({ bitmap, corners }) {
    const [[x, y], across, up] = this.line(corners);
    const side = ([endX, endY], pixels) => [(endX - x) / pixels, (endY - y) / pixels];
    this.context.save();
    this.context.transform(...side(across, bitmap.width), ...side(up, bitmap.height), x, y);
    // Cells are drawn as the squares that they are, unless several share a pixel.
    this.context.imageSmoothingEnabled = Math.hypot(...side(across, bitmap.width)) < 2;
    this.context.imageSmoothingQuality = "high";
    this.context.drawImage(bitmap, 0, 0);
    this.context.restore();
  }

  stroke(lines, colour, width) {
    this.context.beginPath();
    for (const line of lines)
      line.forEach((point, index) => this.context[index ? "lineTo" : "moveTo"](...point));
    Object.assign(this.context, { strokeStyle: colour, lineWidth: width });
    this.context.stroke();
  }

  fill(colour) {
    this.context.fillStyle = colour;
    this.context.fill();
  }

  text(text, pixel, colour) {
    Object.assign(this.context, { fillStyle: colour, textAlign: "center" });
    this.context.fillText(text, ...pixel);
  }

  cross(point, colour, angle, width) {
    const [[x, y], cos, sin] = [this.toCanvas(...point), 8 * Math.cos(angle), 8 * Math.sin(angle)];
    const arm = (right, down) => [-1, 1].map((sign) => [x + sign * right, y + sign * down]);
    const arms = [arm(cos, sin), arm(-sin, cos)];
    this.stroke(arms, "white", width + 3);
    this.stroke(arms, colour, width);
  }

  arrow([worldX, worldY, yaw]) {
    const [x, y] = this.toCanvas(worldX, worldY);
    const at = (length, turn) => [x + length * Math.cos(yaw + turn), y - length * Math.sin(yaw + turn)];
    return [
      [at(-ARROW, 0), at(ARROW, 0)],
      [at(ARROW / 2, 0.8), at(ARROW, 0), at(ARROW / 2, -0.8)],
    ];
  }

  robot([x, y, yaw], outline, nose, colour, opacity = "28") {
    const [cos, sin] = [Math.cos(yaw), Math.sin(yaw)];
    const place = ([ahead, left]) =>
      this.toCanvas(x + cos * ahead - sin * left, y + sin * ahead + cos * left);
    for (const [corners, inside] of [
      [outline, colour + opacity],
      [nose, colour],
    ]) {
      this.stroke([closed(corners).map(place)], colour, 1);
      this.fill(inside);
    }
  }

  // Draws the moving robot, with its speed and steering above it.
  vehicle({ pose, text }, { outline, nose }) {
    const { context, colours, camera } = this;
    this.robot(pose, outline, nose, colours.trajectory, "90");
    const [x, y] = this.toCanvas(...pose);
    const reach = Math.max(...outline.map((corner) => Math.hypot(...corner))) * camera.pixelsPerMetre;
    const half = context.measureText(text).width / 2 + 6;
    const tag = [Math.min(Math.max(x, half), camera.size[0] - half), y - Math.min(reach, 80) - 16];
    context.beginPath();
    context.roundRect(tag[0] - half, tag[1] - 10, 2 * half, 20, 5);
    this.fill(colours.trajectory);
    this.text(text, tag, "white");
  }

  handle({ input, number, point, yaw, pixel, knob }, layers) {
    const isStop = input.name === "via";
    const colour = this.colours[isStop ? "text" : input.name];
    if (layers && (knob || layers.is_disc)) this.robot([...point, yaw ?? 0], layers.outline, [], colour);
    if (knob) {
      this.stroke([[pixel, knob]], colour, 2);
      this.dot(knob, 5, "white", colour);
    }
    this.dot(pixel, isStop ? 9 : 7.5, colour, "white");
    if (isStop) this.text(number, pixel, "white");
  }

  dot(pixel, radius, inside, rim) {
    this.context.beginPath();
    this.context.arc(...pixel, radius, 0, 2 * Math.PI);
    this.fill(inside);
    Object.assign(this.context, { strokeStyle: rim, lineWidth: 2 });
    this.context.stroke();
  }
}
