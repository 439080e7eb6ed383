import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { setTimeout } from "node:timers/promises";

const patienceMs = 60_000;
const pollMs = 10;

/**
 * Waits until `probe` gives something truthy, and returns that.
 * @template T
 * @param {string} what Completes "gave up waiting until".
 * @param {() => T | Promise<T>} probe
 * @returns {Promise<T>}
 */
export async function until(what, probe) {
  const deadline = performance.now() + patienceMs;
  while (performance.now() < deadline) {
    const found = await probe();
    if (found) return found;
    await setTimeout(pollMs);
  }
  throw new Error(`Gave up waiting until ${what}`);
}

/**
 * A zombie counts as dead, since a container's init may never reap it.
 * @param {number} pid
 */
export function isAlive(pid) {
  try {
    return !/^State:\s+[ZX]/m.test(readFileSync(`/proc/${pid}/status`, "utf8"));
  } catch (error) {
    if (error.code === "ENOENT" || error.code === "ESRCH") return false;
    throw error;
  }
}

/**
 * The pid, as we know it, of a process in a sandbox.
 * @param {number} pid As it knows it.
 * @param {string} cwd
 * @returns {number | undefined}
 */
export function outerPid(pid, cwd) {
  const isIt = (each) => {
    try {
      const numbers = new RegExp(`^NSpid:\\t.*\\t${pid}$`, "m");
      return readlinkSync(`/proc/${each}/cwd`) === cwd && numbers.test(readFileSync(`/proc/${each}/status`, "utf8"));
    } catch {
      return false;
    }
  };
  return readdirSync("/proc").map(Number).find(isIt);
}
