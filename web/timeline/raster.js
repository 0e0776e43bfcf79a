// A canvas whose boxes are written as pixels, which costs the same however many there are. Text and lines go on top.
import { h } from "../frame/dom.js";
import { colour, onTheme } from "../frame/theme.js";

/** @type {Map<string, number>} */
const packed = new Map();
onTheme(() => packed.clear());

/**
 * A variable of the palette, as a pixel.
 * @param {string} name
 */
export function ink(name) {
  let pixel = packed.get(name);
  if (pixel === undefined) {
    const rgb = Number.parseInt(colour(name).slice(1), 16);
    pixel = 0xff000000 | ((rgb & 0xff) << 16) | (rgb & 0xff00) | (rgb >> 16);
    packed.set(name, pixel);
  }
  return pixel;
}

/**
 * @param {number} under
 * @param {number} over
 * @param {number} share from 0 to 1
 */
export function blend(under, over, share) {
  const part = (share * 256) | 0;
  const outer = (Math.imul(under & 0xff00ff, 256 - part) + Math.imul(over & 0xff00ff, part)) >>> 8;
  const green = (Math.imul(under & 0xff00, 256 - part) + Math.imul(over & 0xff00, part)) >>> 8;
  return 0xff000000 | (outer & 0xff00ff) | (green & 0xff00);
}

export class Raster {
  constructor() {
    this.canvas = h("canvas");
    this.context = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d", { alpha: false }));
    this.image = new ImageData(1, 1);
    this.pixels = new Int32Array(this.image.data.buffer);
    /** In device pixels, of which a CSS pixel has `scale`. */
    this.width = 1;
    this.height = 1;
    this.scale = 1;
  }

  /**
   * Starts a frame of a size in CSS pixels.
   * @param {number} width
   * @param {number} height
   */
  begin(width, height) {
    this.scale = devicePixelRatio;
    const [wide, high] = [width, height].map((length) => Math.max(1, Math.round(length * this.scale)));
    if (wide !== this.width || high !== this.height) {
      this.width = this.canvas.width = wide;
      this.height = this.canvas.height = high;
      this.canvas.style.width = `${width}px`;
      this.canvas.style.height = `${height}px`;
      this.image = new ImageData(wide, high);
      this.pixels = new Int32Array(this.image.data.buffer);
    }
    this.pixels.fill(ink("page"));
  }

  /**
   * The rows of device pixels from one CSS height to another, as far as they are on the canvas.
   * @param {number} top
   * @param {number} bottom
   */
  between(top, bottom) {
    return [Math.max(0, Math.round(top * this.scale)), Math.min(this.height, Math.round(bottom * this.scale))];
  }

  /**
   * @param {number} top
   * @param {number} bottom
   * @param {number} pixel
   */
  band(top, bottom, pixel) {
    const [first, end] = this.between(top, bottom);
    if (first < end) this.pixels.fill(pixel, first * this.width, end * this.width);
  }

  /**
   * Repeats one row of pixels.
   * @param {number} top
   * @param {number} bottom
   * @param {Int32Array} row
   */
  stretch(top, bottom, row) {
    const [first, end] = this.between(top, bottom);
    for (let y = first; y < end; y++) this.pixels.set(row, y * this.width);
  }

  /**
   * Fills one column between two shares of a band's height, counted from its bottom.
   * @param {number} x
   * @param {number} bottom in device pixels, like `height`
   * @param {number} height
   * @param {number} low
   * @param {number} high
   * @param {number} pixel
   */
  column(x, bottom, height, low, high, pixel) {
    const end = Math.min(this.height, bottom - Math.round(low * height));
    for (let y = Math.max(0, bottom - Math.round(high * height)); y < end; y++) this.pixels[y * this.width + x] = pixel;
  }

  /**
   * Hatches the columns whose share is over a half, and tints the others by theirs, where nothing else is drawn.
   * @param {number} top
   * @param {number} bottom
   * @param {Float32Array} shares
   * @param {number} ground
   */
  hatch(top, bottom, shares, ground) {
    const [first, end] = this.between(top, bottom);
    const { pixels, width } = this;
    const strong = ink("unobserved");
    const period = Math.round(7 * this.scale);
    for (let x = 0; x < width; x++) {
      if (!(shares[x] > 0)) continue;
      const tint = blend(ground, strong, 0.3 * Math.min(1, shares[x]));
      const stripe = shares[x] > 0.5 ? strong : tint;
      for (let y = first; y < end; y++)
        if (pixels[y * width + x] === ground) pixels[y * width + x] = (x + y) % period < this.scale ? stripe : tint;
    }
  }

  /** Shows the pixels, and gives a context in CSS pixels for what goes on top. */
  finish() {
    this.context.putImageData(this.image, 0, 0);
    this.context.setTransform(this.scale, 0, 0, this.scale, 0, 0);
    this.context.font = `11px ${colour("font")}`;
    this.context.textBaseline = "middle";
    return this.context;
  }
}
