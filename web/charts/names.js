// Keeps long names apart where there is room for only their start.

const SHORTEST_COMMON = 14;
const HEAD = 6;

/**
 * @param {string} a
 * @param {string} b
 */
function commonLength(a, b = "") {
  let length = 0;
  while (length < a.length && a[length] === b[length]) length++;
  return length;
}

/**
 * For each name that begins as another does, one that soon comes to the word in which they differ:
 * "vectorized_elementwise_kernel<4, CUDAFunctor_add<float>>" gives "vector…CUDAFunctor_add<float>>".
 * @param {string[]} names
 */
export function abridge(names) {
  const sorted = [...new Set(names)].sort();
  /** @type {Map<string, string>} */
  const abridged = new Map();
  for (const [i, name] of sorted.entries()) {
    const common = Math.max(commonLength(name, sorted[i - 1]), commonLength(name, sorted[i + 1]));
    const start = name.slice(0, common).search(/[^ <,:(]*$/);
    const word = start >= SHORTEST_COMMON ? start : name.lastIndexOf("_", common - 1) + 1;
    if (word >= SHORTEST_COMMON && common < name.length)
      abridged.set(name, `${name.slice(0, HEAD)}…${name.slice(word)}`);
  }
  return abridged;
}
