// Converts between the world (metres, y up) and the canvas (CSS pixels, y down).

const MARGIN = 54;

export class Camera {
  centre = [0, 0];
  pixelsPerMetre = 1;

  constructor(canvas, map, resolution) {
    this.canvas = canvas;
    const [first, across, up] = map.corners;
    const corners = [first, across, up, first.map((value, axis) => across[axis] + up[axis] - value)];
    this.spans = [0, 1].map((axis) => {
      const values = corners.map((corner) => corner[axis]);
      return [Math.min(...values), Math.max(...values)];
    });
    this.closest = 80 / resolution;
    this.fit();
  }

  get size() {
    return [this.canvas.clientWidth, this.canvas.clientHeight];
  }

  get fitting() {
    const room = this.size.map((pixels) => Math.max(pixels - 2 * MARGIN, MARGIN));
    return Math.min(...this.spans.map(([low, high], axis) => room[axis] / (high - low)));
  }

  fit() {
    this.centre = this.spans.map(([low, high]) => (low + high) / 2);
    this.pixelsPerMetre = this.fitting;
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
  pin(point, pixel) {
    const under = this.frame.toWorld(...pixel);
    this.centre = this.centre.map((value, axis) => value + point[axis] - under[axis]);
  }

  zoom(factor, pixel) {
    const point = this.frame.toWorld(...pixel);
    const closest = Math.max(this.closest, this.fitting);
    this.pixelsPerMetre = Math.min(Math.max(this.pixelsPerMetre * factor, this.fitting / 4), closest);
    this.pin(point, pixel);
  }
}
