// Converts between the world (metres, y up) and the canvas (CSS pixels, y down).

// The pixels left free round what is fitted, at the sides and at the top and bottom.
const MARGINS = [20, 46];

export class Camera {
  centre = [0, 0];
  pixelsPerMetre = 1;
  // The points that were last fitted, until the view is moved by hand. They are fitted again on resizing.
  fitted = null;

  // `bounds` are the corners of the whole map.
  constructor(canvas, bounds, resolution) {
    Object.assign(this, { canvas, bounds, closest: 80 / resolution });
  }

  get size() {
    return [this.canvas.clientWidth, this.canvas.clientHeight];
  }

  // Returns the centre and the scale that show some points.
  viewOf(points) {
    const spans = [0, 1].map((axis) => {
      const values = points.map((point) => point[axis]);
      return [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))];
    });
    const room = this.size.map((pixels, axis) => Math.max(pixels - 2 * MARGINS[axis], MARGINS[axis]));
    return {
      centre: spans.map(([low, high]) => (low + high) / 2),
      pixelsPerMetre: Math.min(...spans.map(([low, high], axis) => room[axis] / (high - low))),
    };
  }

  fit(points = this.fitted) {
    if (points) Object.assign(this, this.viewOf(points), { fitted: points });
  }

  // Returns both conversions, so that a frame reads the canvas's size once and not for every point.
  get frame() {
    const [[width, height], [centreX, centreY], scale] = [this.size, this.centre, this.pixelsPerMetre];
    return {
      toCanvas: (x, y) => [width / 2 + (x - centreX) * scale, height / 2 - (y - centreY) * scale],
      toWorld: (x, y) => [centreX + (x - width / 2) / scale, centreY - (y - height / 2) / scale],
    };
  }

  // Moves the view until a point of the world lies under a pixel.
  anchor(point, pixel) {
    this.fitted = null;
    const under = this.frame.toWorld(...pixel);
    this.centre = this.centre.map((value, axis) => value + point[axis] - under[axis]);
  }

  zoom(factor, pixel) {
    const point = this.frame.toWorld(...pixel);
    const whole = this.viewOf(this.bounds).pixelsPerMetre;
    const [farthest, closest] = [whole / 4, Math.max(this.closest, whole)];
    // Fitting may have gone past either limit, and zooming must not jump back from there.
    const [least, most] = [Math.min(farthest, this.pixelsPerMetre), Math.max(closest, this.pixelsPerMetre)];
    this.pixelsPerMetre = Math.min(Math.max(this.pixelsPerMetre * factor, least), most);
    this.anchor(point, pixel);
  }
}
