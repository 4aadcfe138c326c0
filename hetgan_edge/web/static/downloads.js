// Files from the page's folder.

/**
 * It is revalidated, so that a new card never meets an old model.
 * @param {string} name
 * @param {RequestInit} [options]
 */
export async function download(name, options) {
  const address = new URL(name, import.meta.url);
  const response = await fetch(address, { cache: "no-cache", ...options }).catch((error) => {
    throw error.name === "AbortError" ? error : lost(name);
  });
  if (!response.ok) throw new Error(`The server gave error ${response.status} for ${name}.`);
  return response;
}

/** @param {string} name */
const lost = (name) => new Error(`${name} did not download. Check the connection and try again.`);

/**
 * @param {string[]} names
 * @param {RequestInit} options
 * @param {(share: number) => void} progress
 */
export async function downloadAll(names, options, progress) {
  const responses = await Promise.all(names.map((name) => download(name, options)));
  const total = responses.reduce(
    (sum, each) => sum + Number(each.headers.get("content-length")),
    0,
  );
  let done = 0;
  const counted = () =>
    new TransformStream({
      transform(chunk, next) {
        // The stated length is that of the compressed bytes, if the server compresses them.
        if (total) progress(Math.min((done += chunk.length) / total, 1));
        next.enqueue(chunk);
      },
    });
  return Promise.all(
    responses.map((response, index) =>
      new Response(response.body?.pipeThrough(counted())).arrayBuffer().catch(() => {
        options.signal?.throwIfAborted();
        throw lost(names[index]);
      }),
    ),
  );
}
