// Before on the left and after on the right of a line that can be dragged, with zoom and pan.

import { button, element, part } from "./elements.js";

// Scales are in the screen's own pixels for each pixel of the photo.
const GREATEST_SCALE = 32;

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

const fitting = () =>
  before ? Math.min(canvas.width / before.width, canvas.height / before.height) : 1;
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

function draw() {
  if (!before) return;
  canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
  canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
  const scale = currentScale();
  const [width, height] = [before.width * scale, before.height * scale];
  view.left = place(view.left, width, canvas.width);
  view.top = place(view.top, height, canvas.height);
  // Smoothing an enlargement would hide the noise.
  context.imageSmoothingEnabled = scale < 1;
  context.imageSmoothingQuality = "medium";
  const line = after ? Math.round(view.split * canvas.width) : canvas.width;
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

canvas.onpointerdown = (event) => {
  canvas.setPointerCapture(event.pointerId);
  pointers.set(event.pointerId, position(event));
};
canvas.onpointerup = canvas.onpointercancel = (event) => pointers.delete(event.pointerId);
canvas.onpointermove = (event) => {
  if (!pointers.has(event.pointerId)) return;
  const old = grip();
  pointers.set(event.pointerId, position(event));
  const now = grip();
  view.left += now.x - old.x;
  view.top += now.y - old.y;
  zoom(currentScale() * (old.spread ? now.spread / old.spread : 1), now);
};
canvas.ondblclick = (event) => toggleZoom(position(event));
part("viewer").onwheel = (event) => {
  event.preventDefault();
  zoom(currentScale() * Math.exp(-event.deltaY / 300), position(event));
};

divider.onpointerdown = (event) => divider.setPointerCapture(event.pointerId);
divider.onpointermove = (event) => {
  if (divider.hasPointerCapture(event.pointerId)) moveDivider(position(event).x / canvas.width);
};
divider.onkeydown = ({ key }) => {
  if (key === "ArrowLeft") moveDivider(view.split - 0.05);
  if (key === "ArrowRight") moveDivider(view.split + 0.05);
};

button("zoom-in").onclick = () => zoom(currentScale() * 2);
button("zoom-out").onclick = () => zoom(currentScale() / 2);
button("zoom-level").onclick = () => toggleZoom();
new ResizeObserver(redraw).observe(canvas);
