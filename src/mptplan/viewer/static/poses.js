// Poses and polygons as text. The page shows angles in degrees; the server and the command take radians.

const round = (value, decimals) => Number(value.toFixed(decimals));

// Six decimals keep the command short, and five in degrees are enough to give them back.
export const toRadians = (degrees) => round((degrees * Math.PI) / 180, 6);
export const toDegrees = (radians) => (radians * 180) / Math.PI;

// Returns the numbers in a text, whatever brackets and commas part them, or null if it holds anything else.
function numbersIn(text) {
  const numbers = text
    .split(/[\s,;()[\]]+/)
    .filter(Boolean)
    .map(Number);
  return numbers.every(Number.isFinite) ? numbers : null;
}

// Returns [x, y] or [x, y, degrees], or null.
export function parsePose(text) {
  const [, rest, unit] = text.match(/^(.*?)(°|deg(?:rees)?|rad(?:ians)?)?[\s)\]]*$/is);
  const pose = numbersIn(rest);
  if (!(pose?.length === 3 || (pose?.length === 2 && !unit))) return null;
  return /^rad/i.test(unit) ? pose.with(2, round(toDegrees(pose[2]), 5)) : pose;
}

export const poseText = (pose) => pose.join(", ") + (pose.length === 3 ? "°" : "");

// Returns a list of [x, y], or null.
export function parsePolygon(text) {
  const numbers = numbersIn(text);
  if (!numbers?.length || numbers.length % 2) return null;
  return Array.from({ length: numbers.length / 2 }, (_, index) => numbers.slice(2 * index, 2 * index + 2));
}

export const polygonText = (corners) => `[${corners.map((corner) => `[${corner.join(", ")}]`).join(", ")}]`;

// Rounds a position to the centimetre, or to a fifth of a cell or less on a finer map.
export function snapped(point, resolution) {
  return point.map((value) => round(value, Math.max(2, Math.ceil(-Math.log10(resolution / 5)))));
}

export function boundsText(corners) {
  const rounded = corners.map((corner) => corner.map((value) => round(value, 3)));
  const [[left, bottom], [right, lowerRight], , [, top]] = rounded;
  if (bottom === lowerRight && left < right) return `x ${left} to ${right} m, y ${bottom} to ${top} m`;
  return `corners ${rounded.map((corner) => `(${corner.join(", ")})`).join(", ")}`;
}
