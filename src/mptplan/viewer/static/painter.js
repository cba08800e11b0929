// Draws the map, a result's layers, and the handles of the start and goal.

const ARROW = 6;

export class Painter {
  constructor(canvas, camera, colours) {
    Object.assign(this, { canvas, camera, colours, context: canvas.getContext("2d") });
  }

  paint(map, layers, shown, handles) {
    const { canvas, context, colours } = this;
    [canvas.width, canvas.height] = this.camera.size.map((pixels) => Math.round(pixels * devicePixelRatio));
    this.toCanvas = this.camera.frame.toCanvas;
    context.scale(devicePixelRatio, devicePixelRatio);
    context.lineCap = context.lineJoin = "round";

    this.inImage(map, ({ width, height }, zoom) => {
      // Stopping a pixel short keeps a white fringe from showing round the map.
      context.fillStyle = colours.free;
      context.fillRect(1 / zoom, 1 / zoom, width - 2 / zoom, height - 2 / zoom);
    });
    if (layers?.probability && shown.probability) this.image(layers.probability);
    this.image(map);
    if (layers) this.result(layers, shown);
    for (const handle of handles) this.handle(handle, layers);
  }

  result(layers, shown) {
    const { colours } = this;
    const edges = (rows) => rows.map(([x, y, toX, toY]) => [this.toCanvas(x, y), this.toCanvas(toX, toY)]);
    if (shown.region) this.stroke(edges(layers.region), colours.region, 1.3);
    if (shown.tree) this.stroke(edges(layers.tree), `${colours.tree}b0`, layers.tree.length > 1500 ? 0.6 : 1);
    if (shown.headings)
      this.stroke(
        layers.headings.flatMap((pose) => this.arrow(pose)),
        colours.heading,
        1,
      );
    const path = [layers.path.map((point) => this.toCanvas(...point))];
    this.stroke(path, "#ffffffcc", 6);
    for (const pose of layers.robots) this.robot(pose, layers, colours.path);
    this.stroke(path, colours.path, 3);
  }

  // Calls `draw` with the canvas set to an image's own pixels, each of which is `zoom` of the canvas's wide.
  inImage({ bitmap, corners }, draw) {
    const [[x, y], across, up] = corners.map((corner) => this.toCanvas(...corner));
    const side = ([endX, endY], pixels) => [(endX - x) / pixels, (endY - y) / pixels];
    const zoom = Math.hypot(...side(across, bitmap.width));
    this.context.save();
    this.context.transform(...side(across, bitmap.width), ...side(up, bitmap.height), x, y);
    // Cells are drawn as the squares that they are, unless several share a pixel.
    this.context.imageSmoothingEnabled = zoom < 2;
    this.context.imageSmoothingQuality = "high";
    draw(bitmap, zoom);
    this.context.restore();
  }

  image(layer) {
    this.inImage(layer, (bitmap) => this.context.drawImage(bitmap, 0, 0));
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

  arrow([worldX, worldY, yaw]) {
    const [x, y] = this.toCanvas(worldX, worldY);
    const at = (length, turn) => [x + length * Math.cos(yaw + turn), y - length * Math.sin(yaw + turn)];
    return [
      [at(-ARROW, 0), at(ARROW, 0)],
      [at(ARROW / 2, 0.8), at(ARROW, 0), at(ARROW / 2, -0.8)],
    ];
  }

  robot([x, y, yaw], { outline, nose }, colour) {
    const [cos, sin] = [Math.cos(yaw), Math.sin(yaw)];
    const place = ([ahead, left]) =>
      this.toCanvas(x + cos * ahead - sin * left, y + sin * ahead + cos * left);
    for (const [corners, opacity] of [
      [outline, "28"],
      [nose, "ff"],
    ]) {
      this.stroke([[...corners, ...corners.slice(0, 1)].map(place)], colour, 1);
      this.fill(colour + opacity);
    }
  }

  handle({ end, pose, pixel, knob }, layers) {
    const colour = this.colours[end];
    if (layers && (knob || !layers.nose.length)) this.robot(pose, layers, colour);
    if (knob) {
      this.stroke([[pixel, knob]], colour, 2);
      this.dot(knob, 5, "white", colour);
    }
    this.dot(pixel, 7.5, colour, "white");
  }

  dot(pixel, radius, inside, rim) {
    this.context.beginPath();
    this.context.arc(...pixel, radius, 0, 2 * Math.PI);
    this.fill(inside);
    Object.assign(this.context, { strokeStyle: rim, lineWidth: 2 });
    this.context.stroke();
  }
}
