/** @param {number[]} samples */
export function median(samples) {
  const sorted = [...samples].sort((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2;
}

/**
 * Runs `action` `count` times, one after another.
 * @param {number} count
 * @param {() => Promise<unknown>} action
 * @returns {Promise<number[]>} How many milliseconds each took.
 */
export async function timeEach(count, action) {
  const samples = [];
  while (samples.length < count) {
    const begin = performance.now();
    await action();
    samples.push(performance.now() - begin);
  }
  return samples;
}
