// The controls. Names and messages are only ever set as text.

import { readCard } from "./card.js";
import { download } from "./downloads.js";
import { button, element, part } from "./elements.js";
import { Remote } from "./remote.js";
import { lookClosely, showAfter, showBefore } from "./viewer.js";

/** @type {Remote<typeof import("./photo_worker.js").functions>} */
const worker = new Remote("photo_worker.js");
const picker = element("file", HTMLInputElement);
const progressBar = element("progress", HTMLProgressElement);
const lumaSlider = element("strength", HTMLInputElement);
const chromaSlider = element("chroma", HTMLInputElement);
const sigmaSlider = element("sigma", HTMLInputElement);
// A second tap this soon after a button's is taken for part of it.
const DOUBLE_TAP_MS = 400;

/** @type {import("./card.js").Card} */
let card;
/** @type {{name: string, opaque: boolean, denoised: boolean} | undefined} */
let photo;
let tasks = Promise.resolve();
let busy = false;
let cancelled = false;
let blendIsQueued = false;
let blends = Promise.resolve();
/** @type {Element | null} */
let parked = null;
let lastTap = { timeStamp: -Infinity, x: 0, y: 0 };

const strength = () => ({
  luma: lumaSlider.valueAsNumber / 100,
  chroma: chromaSlider.valueAsNumber / 100,
});

/**
 * @param {string} text
 * @param {boolean} [isError]
 */
function say(text, isError = false) {
  part("status").textContent = text;
  part("status").classList.toggle("error", isError);
}

/** @param {Error} error */
function complain(error) {
  if (error.name === "AbortError") say("Cancelled.");
  else say(error.message, true);
}

/** @type {import("./remote.js").Progress} */
function showProgress(stage, fraction) {
  say(fraction ? `${stage}… ${Math.round(100 * fraction)}%` : `${stage}…`);
  if (fraction) progressBar.value = fraction;
  else progressBar.removeAttribute("value");
}

function showControls() {
  const focused = document.activeElement;
  document.body.classList.toggle("busy", busy);
  part("welcome").hidden = Boolean(photo);
  button("pick").disabled = !card;
  button("cancel").hidden = !busy;
  button("denoise").hidden = busy || !photo || photo.denoised;
  button("benchmark").disabled = busy || !card;
  button("save-jpeg").disabled = !photo?.opaque;
  part("no-jpeg").hidden = !photo || photo.opaque;
  element("result", HTMLFieldSetElement).disabled = busy || !photo?.denoised;
  keepFocus(focused);
}

/**
 * A control that is hidden or disabled loses the focus. It goes to Cancel, and then comes back.
 * @param {Element | null} focused
 */
function keepFocus(focused) {
  /** @param {Element | null} control */
  const usable = (control) =>
    control instanceof HTMLElement && !control.matches(":disabled, [hidden]");
  if (usable(focused)) return;
  if (busy) parked = focused;
  const next = [parked, ...["cancel", "denoise", "pick"].map(part)].find(usable);
  if (next instanceof HTMLElement) next.focus({ preventScroll: true });
}

/**
 * @param {string} id
 * @param {() => void} action
 */
function onPress(id, action) {
  button(id).onclick = (event) => {
    const { timeStamp, clientX: x, clientY: y } = event;
    const again =
      timeStamp - lastTap.timeStamp < DOUBLE_TAP_MS &&
      Math.hypot(x - lastTap.x, y - lastTap.y) < 30;
    // A key's press has no place.
    if (event.detail) lastTap = { timeStamp, x, y };
    if (!(again && event.detail)) action();
  };
}

function cancel() {
  cancelled = true;
  worker.call("cancel", undefined).catch(complain);
}

/** For after a step that the worker cannot interrupt. */
function stopIfCancelled() {
  if (cancelled) throw new DOMException("Cancelled", "AbortError");
}

/**
 * One task runs at a time, and a new one cancels the last.
 * @param {() => Promise<string>} task Gives the message to end with.
 */
function start(task) {
  if (busy) cancel();
  tasks = tasks.then(async () => {
    [busy, cancelled] = [true, false];
    showControls();
    await blends.then(task).then(say, complain);
    busy = false;
    showControls();
  });
}

async function loadCard() {
  const files = ["model.json", "model.sizes.json"];
  const [json, sizes] = await Promise.all(files.map(async (name) => (await download(name)).json()));
  card = readCard(json, sizes);
  part("blend").hidden = card.scale > 1 || card.channels === 4;
  part("noise").hidden = !card.sigma;
  if (card.sigma) {
    sigmaSlider.max = String(Math.floor(card.sigma.most));
    sigmaSlider.valueAsNumber = Math.round((card.sigma.least + card.sigma.most) / 2);
    part("sigma-value").textContent = sigmaSlider.value;
  }
  part("model").textContent = `${card.name} · ${card.precision}`;
  document.title = `Denoise a photo with ${card.name}`;
  return "Ready.";
}

/** @param {File} file */
async function open(file) {
  if (!card) await loadCard();
  showProgress("Opening");
  const { width, height, opaque } = await worker.call("open", { file, card }).catch((error) => {
    throw new Error(`${file.name}: ${error.message}`);
  });
  photo = { name: file.name, opaque, denoised: false };
  part("name").textContent = `${width} × ${height} · ${file.name}`;
  showBefore(await worker.call("picture", { luma: 1, chroma: 1 }));
  showControls();
  stopIfCancelled();
  return denoise();
}

async function denoise() {
  const options = { card, sigma: sigmaSlider.valueAsNumber };
  const { seconds, onGpu } = await worker.call("denoise", options, showProgress);
  showAfter(await worker.call("picture", strength()));
  const isNew = !photo?.denoised;
  if (photo) photo.denoised = true;
  const done = card.restores && card.scale === 1 ? "Denoised" : "Done";
  const said = [`${done} in ${seconds.toFixed(1)} s${onGpu ? " on the GPU" : ""}.`];
  if (!strength().luma && !strength().chroma) said.push("Strength is 0, so nothing is changed.");
  if (isNew && lookClosely()) said.push("Zoomed in, to show the difference.");
  return said.join(" ");
}

/** However fast a slider moves, at most one blend runs and one waits. */
function blendAgain() {
  part("strength-value").textContent = `${lumaSlider.value}%`;
  part("chroma-value").textContent = `${chromaSlider.value}%`;
  if (blendIsQueued) return;
  blendIsQueued = true;
  blends = blends.then(() => {
    blendIsQueued = false;
    return worker.call("picture", strength()).then(showAfter, complain);
  });
}

/**
 * @param {string} type
 * @param {string} suffix
 */
async function save(type, suffix) {
  showProgress("Saving");
  const file = await worker.call("save", { strength: strength(), type });
  stopIfCancelled();
  const link = document.createElement("a");
  link.href = URL.createObjectURL(file);
  link.download = `${photo?.name.replace(/\.[^.]*$/, "")}.denoised.${suffix}`;
  link.click();
  // Nothing says when the browser has read it.
  setTimeout(() => URL.revokeObjectURL(link.href), 600_000);
  return `Saved as ${link.download}, without the camera's metadata.`;
}

async function benchmark() {
  const { seconds, threads, onGpu } = await worker.call("benchmark", card, showProgress);
  const where = onGpu ? "the GPU" : `${threads} ${threads === 1 ? "thread" : "threads"}`;
  return `A 12 MP photo would take about ${seconds.toFixed(1)} s here, on ${where}.`;
}

/** @param {FileList | null | undefined} files */
function receive(files) {
  const [file, ...others] = files ?? [];
  if (others.length) say("Drop one photo at a time.", true);
  else if (file) start(() => open(file));
}

picker.onchange = () => {
  receive(picker.files);
  // So that the same file can be picked again.
  picker.value = "";
};
document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => {
  event.preventDefault();
  receive(event.dataTransfer?.files);
};
lumaSlider.oninput = () => {
  // Chroma follows strength until it is set apart, as on the command line.
  if (!chromaSlider.dataset.apart) chromaSlider.value = lumaSlider.value;
  blendAgain();
};
chromaSlider.oninput = () => {
  chromaSlider.dataset.apart = "yes";
  blendAgain();
};
sigmaSlider.oninput = () => (part("sigma-value").textContent = sigmaSlider.value);
sigmaSlider.onchange = () => photo && start(denoise);
document.onkeydown = ({ key }) => {
  if (key === "Escape" && busy) cancel();
};
onPress("pick", () => picker.click());
onPress("denoise", () => start(denoise));
onPress("cancel", cancel);
onPress("save-jpeg", () => start(() => save("image/jpeg", "jpg")));
onPress("save-png", () => start(() => save("image/png", "png")));
onPress("benchmark", () => start(benchmark));
start(loadCard);
