// Calling a worker's functions as promises.

/** @typedef {(stage: string, fraction?: number) => void} Progress */
/** @typedef {{resolve(result: any): void, reject(why: unknown): void, progress?: Progress}} Call */

/** @template {Record<string, (argument: any, progress: Progress) => any>} Functions */
export class Remote {
  #worker;
  #count = 0;
  /** @type {Map<number, Call>} */
  #waiting = new Map();
  /** @type {unknown} */
  #ended;

  /** @param {string} script */
  constructor(script) {
    this.#worker = new Worker(new URL(script, import.meta.url), { type: "module" });
    this.#worker.onmessage = ({ data }) => {
      const call = this.#waiting.get(data.id);
      if (data.stage) return call?.progress?.(data.stage, data.fraction);
      this.#waiting.delete(data.id);
      if (data.error) call?.reject(Object.assign(new Error(), data.error));
      else call?.resolve(data.result);
    };
    this.#worker.onerror = (event) => {
      event.preventDefault();
      this.end(new Error(event.message || `This browser could not start ${script}.`));
    };
  }

  /**
   * @template {keyof Functions} Name
   * @param {Name} name
   * @param {Parameters<Functions[Name]>[0]} argument
   * @param {Progress} [progress]
   * @returns {Promise<Awaited<ReturnType<Functions[Name]>>>}
   */
  call(name, argument, progress) {
    return new Promise((resolve, reject) => {
      if (this.#ended) return reject(this.#ended);
      this.#waiting.set(++this.#count, { resolve, reject, progress });
      this.#worker.postMessage({ id: this.#count, name, argument });
    });
  }

  /**
   * Stops the worker at once, even inside a call. Every call, waiting or later, fails.
   * @param {unknown} reason
   */
  end(reason) {
    this.#ended = reason;
    this.#worker.terminate();
    for (const call of this.#waiting.values()) call.reject(reason);
  }
}

/**
 * The worker's side.
 * @param {Record<string, (argument: any, progress: Progress) => any>} functions
 */
export function serve(functions) {
  self.onmessage = async ({ data: { id, name, argument } }) => {
    try {
      const result = await functions[name](argument, (stage, fraction) =>
        self.postMessage({ id, stage, fraction }),
      );
      // A copy of so many pixels would stall the page.
      const whole = result instanceof Uint8ClampedArray ? result.buffer : result;
      const transfer = whole instanceof ImageBitmap || whole instanceof ArrayBuffer ? [whole] : [];
      self.postMessage({ id, result }, { transfer });
    } catch (thrown) {
      const error = thrown instanceof Error ? thrown : new Error(String(thrown));
      self.postMessage({ id, error: { name: error.name, message: error.message } });
    }
  };
}
