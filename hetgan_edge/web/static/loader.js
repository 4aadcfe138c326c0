// Starts LiteRT.js's WebAssembly module, from bytes that the page has already downloaded.

/** @type {ArrayBuffer | undefined} */
let wasmBinary;

/** @param {ArrayBuffer} bytes */
export const provide = (bytes) => void (wasmBinary = bytes);

/**
 * LiteRT.js calls this.
 * @param {new (module: unknown) => unknown} Library
 * @param {string} script
 */
export async function createWasmLib(Library, script) {
  const start = (await import(script)).default;
  const module = await start({ wasmBinary, print() {}, printErr() {} });
  wasmBinary = undefined;
  return new Library(module);
}
