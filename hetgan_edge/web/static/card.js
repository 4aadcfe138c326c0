// The model's card, model.json.

const NEWEST_FORMAT = 2;

/**
 * @typedef {object} Card What the page needs of it.
 * @property {string} name
 * @property {string} precision
 * @property {boolean} restores Whether it gives what the photo should have been, not a new look.
 * @property {number} channels
 * @property {number} outputChannels
 * @property {number} scale
 * @property {{least: number, most: number} | undefined} sigma For a model that is told the noise.
 * @property {number} height Of the file's own tile.
 * @property {number} width
 * @property {number} stride
 * @property {number} halo
 * @property {boolean} exact Whether the result is the same in tiles of any size.
 * @property {"symmetric" | "reflect" | "replicate" | "zeros"} fill
 * @property {number[][] | null} sizes What follows the tile in the file, if it may be changed.
 */

/**
 * @param {any} json
 * @param {number[][] | null} sizes
 * @returns {Card}
 */
export function readCard(json, sizes) {
  if (!(json.format <= NEWEST_FORMAT)) {
    throw new Error("This model's card needs a newer page. Write both again with convert --web.");
  }
  const signature = json.signature ?? { inputs: [{}], output_channels: json.channels, scale: 1 };
  if (signature.deep || json.task === "raw") throw new Error("This model does not take photos.");
  const sigmas = [json.noise?.sigma ?? [0, 255]].flat();
  return {
    name: json.name,
    precision: json.precision,
    restores: json.task !== "other",
    channels: json.channels,
    outputChannels: signature.output_channels,
    scale: signature.scale,
    sigma: signature.inputs[1] && { least: Math.min(...sigmas), most: Math.max(...sigmas) },
    height: json.tile,
    width: json.tile_width ?? json.tile,
    stride: json.stride,
    halo: json.halo,
    exact: !json.global_reach && json.halo >= json.receptive_radius,
    fill: json.fill ?? "symmetric",
    sizes,
  };
}
