// Plays a trajectory, and charts its speed and steering against time.

import { element, make, onClick } from "./dom.js";

// A trajectory has a curvature or a turn rate, whichever its robot steers by.
const SERIES = {
  speed: { title: "Speed", unit: "m/s" },
  curvature: { title: "Steering", unit: "1/m" },
  turn_rate: { title: "Turn rate", unit: "rad/s" },
};

const reading = (name, value) => `${(Math.round(value * 100) / 100).toFixed(2)} ${SERIES[name].unit}`;

export class Player {
  trajectory = null;
  charts = [];
  time = 0;
  // The pending animation frame, while it plays.
  frame = 0;

  constructor(onMove) {
    this.onMove = onMove;
    onClick("play", () => (this.frame ? this.pause() : this.play()));
    element("time").addEventListener("input", ({ target }) => {
      this.pause();
      this.seek(target.value * this.duration);
    });
  }

  get duration() {
    return this.trajectory?.time.at(-1) ?? 0;
  }

  // The robot's pose, and its speed and steering as text. It is null until the robot has set off.
  get vehicle() {
    if (!this.time) return null;
    const readings = this.charts.map(({ name }) => reading(name, this.valueOf(name)));
    return { pose: ["x", "y", "yaw"].map((name) => this.valueOf(name)), text: readings.join(", ") };
  }

  load(trajectory) {
    this.pause();
    this.trajectory = trajectory;
    const names = Object.keys(SERIES).filter((name) => trajectory?.[name]);
    this.charts = names.map((name) => this.chart(name));
    element("charts").replaceChildren(...this.charts.map(({ figure }) => figure));
    element("play").disabled = element("time").disabled = !this.duration;
    this.seek(0);
  }

  play() {
    if (this.time >= this.duration) this.seek(0);
    let before = null;
    const step = (now) => {
      this.seek(this.time + (element("rate").value * (now - (before ?? now))) / 1000);
      before = now;
      if (this.time < this.duration) this.frame = requestAnimationFrame(step);
      else this.pause();
    };
    this.frame = requestAnimationFrame(step);
    element("play").textContent = "Pause";
  }

  pause() {
    cancelAnimationFrame(this.frame);
    this.frame = 0;
    element("play").textContent = "Play";
  }

  seek(time) {
    this.time = Math.min(time, this.duration);
    const share = this.time / this.duration || 0;
    element("time").value = share;
    element("charts").style.setProperty("--played", `${100 * share}%`);
    element("clock").textContent = `${this.time.toFixed(1)} of ${this.duration.toFixed(1)} s`;
    for (const { name, now } of this.charts) now.textContent = reading(name, this.valueOf(name));
    this.onMove();
  }

  // Interpolates a column at the present time.
  valueOf(name) {
    const { time: times, [name]: values } = this.trajectory;
    const next = times.findIndex((time) => time > this.time);
    if (next < 0) return values.at(-1);
    const share = (this.time - times[next - 1]) / (times[next] - times[next - 1]);
    return values[next - 1] + share * (values[next] - values[next - 1]);
  }

  chart(name) {
    const { time: times, [name]: values } = this.trajectory;
    const [low, high] = [Math.min(0, ...values), Math.max(0, ...values)];
    const plot = element("plot").content.firstElementChild.cloneNode(true);
    const point = (time, value) => [time / this.duration || 0, (high - value) / (high - low) || 0];
    const [zero, curve] = plot.querySelectorAll("polyline");
    zero.setAttribute("points", [point(0, 0), point(this.duration, 0)]);
    curve.setAttribute("points", String(times.map((time, row) => point(time, values[row]))));
    const now = make("strong", { id: name });
    const range = make("span", {}, `${low.toFixed(2)} to ${high.toFixed(2)}`);
    const caption = make("figcaption", {}, SERIES[name].title, now, range);
    return { name, now, figure: make("figure", {}, caption, plot) };
  }
}
