// Before on the left and after on the right of a line that can be dragged, with zoom and pan.

import { button, element, part } from "./elements.js";

// Scales are in the screen's own pixels for each pixel of the photo.
const GREATEST_SCALE = 32;
const SMALLEST_TELLING_SCALE = 0.5;
// A share of the canvas, for each press of a key.
const PAN_STEP = 0.2;

const canvas = element("picture", HTMLCanvasElement);
const divider = part("divider");
const context = /** @type {CanvasRenderingContext2D} */ (
  canvas.getContext("2d", { colorSpace: "display-p3" })
);

/** @type {ImageBitmap | undefined} */
let before;
/** @type {ImageBitmap | undefined} */
let after;
// A scale of 0 fits the photo to the canvas, whatever size that takes.
const view = { scale: 0, left: 0, top: 0, split: 0.5 };
/** @type {Map<number, {x: number, y: number}>} */
const pointers = new Map();
let frame = 0;
/** @type {CanvasPattern | null} */
let chequerboard = null;
/** @type {number | undefined} The pointer that drags the line. */
let holding;

/** @param {ImageBitmap} picture */
export function showBefore(picture) {
  before?.close();
  before = picture;
  view.scale = 0;
  part("viewer").hidden = false;
  showAfter(undefined);
}

/** @param {ImageBitmap | undefined} picture */
export function showAfter(picture) {
  after?.close();
  after = picture;
  divider.hidden = !after;
  redraw();
}

/** Zooms to the photo's own pixels, if it is shown too small for noise to be seen. */
export function lookClosely() {
  const small = currentScale() < SMALLEST_TELLING_SCALE;
  if (small) zoom(1);
  return small;
}

/** An enlarged result sets the size, and the photo is stretched to it. */
const shown = () => after ?? before ?? canvas;
const fitting = () => Math.min(canvas.width / shown().width, canvas.height / shown().height);
const currentScale = () => view.scale || fitting();

/**
 * Centred if it fits, and otherwise with no gap at either end.
 * @param {number} offset
 * @param {number} size
 * @param {number} room
 */
const place = (offset, size, room) =>
  size <= room ? (room - size) / 2 : Math.max(room - size, Math.min(offset, 0));

function redraw() {
  cancelAnimationFrame(frame);
  frame = requestAnimationFrame(draw);
}

function squares() {
  const side = Math.round(8 * devicePixelRatio);
  const tile = new OffscreenCanvas(2 * side, 2 * side);
  const paint = /** @type {OffscreenCanvasRenderingContext2D} */ (tile.getContext("2d"));
  for (let i = 0; i < 4; i++) {
    paint.fillStyle = i % 3 ? "#666" : "#999";
    paint.fillRect((i & 1) * side, (i >> 1) * side, side, side);
  }
  return tile;
}

function draw() {
  if (!before) return;
  canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
  canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
  const scale = currentScale();
  const [width, height] = [shown().width * scale, shown().height * scale];
  view.left = place(view.left, width, canvas.width);
  view.top = place(view.top, height, canvas.height);
  // Smoothing an enlargement would hide the noise.
  context.imageSmoothingEnabled = scale < 1;
  context.imageSmoothingQuality = "medium";
  const line = after ? Math.round(view.split * canvas.width) : canvas.width;
  chequerboard ??= context.createPattern(squares(), "repeat");
  context.fillStyle = chequerboard ?? "grey";
  // Inset, so that none shows round an opaque photo.
  context.fillRect(Math.round(view.left) + 1, Math.round(view.top) + 1, width - 2, height - 2);
  for (const picture of after ? [before, after] : [before]) {
    context.save();
    context.beginPath();
    context.rect(picture === before ? line - canvas.width : line, 0, canvas.width, canvas.height);
    context.clip();
    context.drawImage(picture, Math.round(view.left), Math.round(view.top), width, height);
    context.restore();
  }
  divider.style.left = `${100 * view.split}%`;
  divider.setAttribute("aria-valuenow", String(Math.round(100 * view.split)));
  button("zoom-level").textContent = `${Math.round(100 * scale)}%`;
}

/**
 * @param {number} wanted
 * @param {{x: number, y: number}} [centre] The point that stays where it is.
 */
function zoom(wanted, { x, y } = { x: canvas.width / 2, y: canvas.height / 2 }) {
  const [old, next] = [currentScale(), Math.max(fitting(), Math.min(wanted, GREATEST_SCALE))];
  view.left = x - ((x - view.left) * next) / old;
  view.top = y - ((y - view.top) * next) / old;
  view.scale = next > fitting() ? next : 0;
  redraw();
}

/** @param {{x: number, y: number}} [centre] */
function toggleZoom(centre) {
  zoom(view.scale ? 0 : Math.max(devicePixelRatio, 2 * fitting()), centre);
}

/** @param {number} fraction */
function moveDivider(fraction) {
  view.split = Math.max(0.02, Math.min(fraction, 0.98));
  redraw();
}

/** @param {MouseEvent} event */
function position(event) {
  const { left, top } = canvas.getBoundingClientRect();
  return {
    x: (event.clientX - left) * devicePixelRatio,
    y: (event.clientY - top) * devicePixelRatio,
  };
}

/** The middle of the fingers that are down, and how far apart the first two are. */
function grip() {
  const [first, second = first] = pointers.values();
  const spread = Math.hypot(first.x - second.x, first.y - second.y);
  return { x: (first.x + second.x) / 2, y: (first.y + second.y) / 2, spread };
}

for (const surface of [canvas, divider]) {
  surface.onpointerdown = (event) => {
    surface.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, position(event));
    // A second finger makes it a pinch, wherever the first is.
    holding = surface === divider && pointers.size === 1 ? event.pointerId : undefined;
  };
  surface.onpointerup = surface.onpointercancel = (event) => pointers.delete(event.pointerId);
  surface.onpointermove = (event) => {
    if (!pointers.has(event.pointerId)) return;
    const old = grip();
    pointers.set(event.pointerId, position(event));
    const now = grip();
    if (holding === event.pointerId) return moveDivider(now.x / canvas.width);
    view.left += now.x - old.x;
    view.top += now.y - old.y;
    zoom(currentScale() * (old.spread ? now.spread / old.spread : 1), now);
  };
}
canvas.onkeydown = (event) => {
  const across = { ArrowLeft: 1, ArrowRight: -1 }[event.key] ?? 0;
  const down = { ArrowUp: 1, ArrowDown: -1 }[event.key] ?? 0;
  const factor = { "+": 2, "=": 2, "-": 0.5 }[event.key] ?? 1;
  if (event.ctrlKey || event.metaKey || event.altKey || !(across || down || factor !== 1)) return;
  event.preventDefault();
  view.left += across * PAN_STEP * canvas.width;
  view.top += down * PAN_STEP * canvas.height;
  zoom(currentScale() * factor);
};
canvas.ondblclick = (event) => toggleZoom(position(event));
part("viewer").onwheel = (event) => {
  event.preventDefault();
  zoom(currentScale() * Math.exp(-event.deltaY / 300), position(event));
};

divider.onkeydown = ({ key }) => {
  if (key === "ArrowLeft") moveDivider(view.split - 0.05);
  if (key === "ArrowRight") moveDivider(view.split + 0.05);
};

button("zoom-in").onclick = () => zoom(currentScale() * 2);
button("zoom-out").onclick = () => zoom(currentScale() / 2);
button("zoom-level").onclick = () => toggleZoom();
new ResizeObserver(redraw).observe(canvas);
