// The page's data: parts that are unpacked when first needed, and what `warpsight view` answers on demand.
import { Table } from "./table.js";

/**
 * The part "run"; see src/export/html/run.c.
 * @typedef {object} Run
 * @property {string} version
 * @property {string} program
 * @property {string} exit how it ended, unless that was well
 * @property {number} length_ns every time in the page is from 0 to this
 * @property {number} began_ms by the wall clock; 0 if unknown
 * @property {boolean} filtered
 * @property {string} imported_from the format of another tool's trace, or empty
 * @property {string} report_command
 * @property {Record<string, string>} words the report's sentences
 * @property {string[]} warnings
 * @property {string[]} paths
 * @property {{name: string, rows: number, about: string}[]} tables
 */

/** Whether `warpsight view` serves the page, so that `ask` works. */
export const served = document.documentElement.hasAttribute("data-served");

/** @param {string} name */
export const has = (name) => document.getElementById(`part:${name}`) !== null;

/** @param {string} name */
function unpack(name) {
  const text = document.getElementById(`part:${name}`)?.textContent;
  if (!text) throw new Error(`the page has no part '${name}'`);
  const characters = atob(text);
  const packed = new Uint8Array(characters.length);
  for (let i = 0; i < packed.length; i++) packed[i] = characters.charCodeAt(i);
  return new Response(new Response(packed).body?.pipeThrough(new DecompressionStream("deflate")));
}

/**
 * A binary part, unpacked anew at each call.
 * @param {string} name
 */
export const bytes = async (name) => unpack(name).arrayBuffer();

/**
 * @template T
 * @param {(name: string) => Promise<T>} read
 */
function once(read) {
  /** @type {Map<string, Promise<T>>} */
  const known = new Map();
  return (/** @type {string} */ name) => {
    const value = known.get(name) ?? read(name);
    known.set(name, value);
    return value;
  };
}

/** A part that is JSON. Callers share the value. */
export const json = once(async (name) => unpack(name).json());

/** A part that is a table. Those of the report are "table/kernels" and so on. */
export const table = once(async (name) => new Table(await unpack(name).json()));

/** @returns {Promise<Run>} */
export const run = () => json("run");

/**
 * Asks a section of a served page. Rejects with a message for the user.
 * @param {string} section
 * @param {Record<string, string | number>} values
 * @param {AbortSignal | null} [signal]
 */
export async function ask(section, values, signal = null) {
  const query = new URLSearchParams(Object.entries(values).map(([key, value]) => [key, String(value)]));
  const response = await fetch(`${section}?${query}`, { signal }).catch((error) => {
    throw signal?.aborted
      ? error
      : new Error("'warpsight view' does not answer; start it again and open its new address");
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}
