// Turns the mouse and fingers into clicks, drags, panning and zooming.

// A press that strays fewer pixels than this is a click.
const CLICK_DISTANCE = 5;

const pixelOf = (event) => [event.offsetX, event.offsetY];
export const distance = ([x, y], [toX, toY]) => Math.hypot(toX - x, toY - y);
const middle = ([x, y], [toX, toY]) => [(x + toX) / 2, (y + toY) / 2];

// `editor.grab(pixel)` returns a drag, which has `move(point)` and `drop()`, or null if the map is to be panned.
export function followGestures(canvas, camera, editor, onViewChange) {
  // The pixel of each pointer that is down.
  const pointers = new Map();
  // What a lone pointer is doing. A second finger ends it.
  let press = null;

  function endPress() {
    if (press?.hasMoved) press.drag?.drop();
    press = null;
  }

  function movePointer(id, pixel) {
    const before = pointers.get(id);
    if (press && !(press.hasMoved ||= distance(press.pixel, pixel) >= CLICK_DISTANCE)) return;
    pointers.set(id, pixel);
    if (press?.drag) {
      press.drag.move(camera.frame.toWorld(...pixel));
      return;
    }
    const other = [...pointers].find(([otherId]) => otherId !== id)?.[1];
    const [from, to] = other ? [middle(before, other), middle(pixel, other)] : [before, pixel];
    camera.anchor(camera.frame.toWorld(...from), to);
    if (other) camera.zoom(distance(pixel, other) / distance(before, other) || 1, to);
    onViewChange();
  }

  canvas.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    const pixel = pixelOf(event);
    canvas.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, pixel);
    endPress();
    if (pointers.size === 1) press = { pixel, drag: editor.grab(pixel), hasMoved: false };
  });
  canvas.addEventListener("pointermove", (event) => {
    if (pointers.has(event.pointerId)) movePointer(event.pointerId, pixelOf(event));
    editor.hover(pixelOf(event));
    canvas.style.cursor = press?.hasMoved ? "grabbing" : editor.handleAt(pixelOf(event)) ? "grab" : "";
  });
  for (const type of ["pointerup", "pointercancel"]) {
    canvas.addEventListener(type, (event) => {
      if (type === "pointerup" && press && !press.hasMoved) editor.click(press.pixel);
      pointers.delete(event.pointerId);
      endPress();
    });
  }
  const zoom = (event) => {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30);
    camera.zoom(Math.exp(-pixels / 500), pixelOf(event));
    onViewChange();
  };
  canvas.addEventListener("wheel", zoom, { passive: false });
}
