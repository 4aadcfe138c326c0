// The controls. Names and messages are only ever set as text.

import { download } from "./denoiser.js";
import { button, element, part } from "./elements.js";
import { Remote } from "./remote.js";
import { showAfter, showBefore } from "./viewer.js";

/** @type {Remote<typeof import("./photo_worker.js").functions>} */
const worker = new Remote("photo_worker.js");
const picker = element("file", HTMLInputElement);
const progressBar = element("progress", HTMLProgressElement);
const lumaSlider = element("strength", HTMLInputElement);
const chromaSlider = element("chroma", HTMLInputElement);

/** @type {import("./tiling.js").Card} */
let card;
/** @type {{name: string, opaque: boolean, denoised: boolean} | undefined} */
let photo;
let tasks = Promise.resolve();
let busy = false;
let cancelled = false;
let blendIsQueued = false;
let blends = Promise.resolve();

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
  document.body.classList.toggle("busy", busy);
  part("welcome").hidden = Boolean(photo);
  button("pick").disabled = !card;
  button("cancel").hidden = !busy;
  button("denoise").hidden = busy || !photo || photo.denoised;
  button("benchmark").disabled = busy || !card;
  button("save-jpeg").disabled = !photo?.opaque;
  element("result", HTMLFieldSetElement).disabled = busy || !photo?.denoised;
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
  card = await (await download("model.json")).json();
  part("model").textContent = `${card.name} · ${card.precision}`;
  document.title = `Denoise a photo with ${card.name}`;
  return "Ready.";
}

/** @param {File} file */
async function open(file) {
  if (!card) await loadCard();
  showProgress("Opening");
  const { width, height, opaque } = await worker.call("open", file).catch((error) => {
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
  const seconds = await worker.call("denoise", card, showProgress);
  showAfter(await worker.call("picture", strength()));
  if (photo) photo.denoised = true;
  return `Denoised in ${seconds.toFixed(1)} s.`;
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
  const { msPerMegapixel, threads, side } = await worker.call("benchmark", card, showProgress);
  part("timing").textContent =
    `${Math.round(msPerMegapixel)} ms a megapixel, in WebAssembly on ${threads} ` +
    `${threads === 1 ? "thread" : "threads"} with ${side}-pixel tiles.`;
  return "Ready.";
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
button("pick").onclick = () => picker.click();
button("denoise").onclick = () => start(denoise);
button("cancel").onclick = cancel;
button("save-jpeg").onclick = () => start(() => save("image/jpeg", "jpg"));
button("save-png").onclick = () => start(() => save("image/png", "png"));
button("benchmark").onclick = () => start(benchmark);
start(loadCard);
