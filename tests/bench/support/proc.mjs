// What the kernel has counted for a process.
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, readlinkSync } from "node:fs";

const field = (status, name) => Number(status.match(new RegExp(`^${name}:\\s+(\\d+)`, "m"))[1]);

/** @param {number | string} pid */
export const statusOf = (pid) => readFileSync(`/proc/${pid}/status`, "utf8");

/** @param {string} status The text of /proc/PID/status. */
export const rssMib = (status) => field(status, "VmRSS") / 1024;

/** @param {string} status The text of /proc/PID/status. */
export const peakRssMib = (status) => field(status, "VmHWM") / 1024;

/**
 * The memory that no other process shares, and its page tables.
 * @param {number | string} pid
 */
export function privateMib(pid) {
  const totals = readFileSync(`/proc/${pid}/smaps_rollup`, "utf8");
  const pages = field(totals, "Private_Clean") + field(totals, "Private_Dirty");
  return (pages + field(statusOf(pid), "VmPTE")) / 1024;
}

/**
 * Its own memory, and its part of what it shares.
 * @param {number} pid
 */
export const pssMib = (pid) => field(readFileSync(`/proc/${pid}/smaps_rollup`, "utf8"), "Pss") / 1024;

/**
 * The processes whose program lies under a folder.
 * @param {string} folder
 */
export function processesFrom(folder) {
  const isFromIt = (pid) => {
    try {
      return readlinkSync(`/proc/${pid}/exe`).startsWith(`${folder}/`);
    } catch {
      return false; // It has ended, or is another user's.
    }
  };
  return readdirSync("/proc").map(Number).filter((pid) => pid > 0 && isFromIt(pid));
}

const ownCores = statusOf("self").match(/^Cpus_allowed_list:\s+(\S+)/m)[1];

/**
 * Keeps that process and this one on a single core. `close` lets this one go again.
 * @param {number} pid
 */
export function onOneCore(pid) {
  const allow = (cores, each) => execFileSync("taskset", ["--all-tasks", "--cpu-list", "--pid", cores, `${each}`]);
  for (const each of [pid, process.pid]) allow(`${parseInt(ownCores)}`, each);
  return { close: () => allow(ownCores, process.pid) };
}

function switchesByThread(pid) {
  const switches = (status) =>
    field(status, "voluntary_ctxt_switches") + field(status, "nonvoluntary_ctxt_switches");
  const threads = readdirSync(`/proc/${pid}/task`);
  return new Map(threads.map((thread) => [thread, switches(statusOf(`${pid}/task/${thread}`))]));
}

/**
 * Starts counting the context switches of all the threads of a process.
 * @param {number} pid
 * @returns {() => number} Gives the count so far.
 */
export function countWakeUps(pid) {
  const before = switchesByThread(pid);
  return () => {
    const after = switchesByThread(pid);
    // A thread that ended took its count with it, but it must have woken to end.
    let count = [...before.keys()].filter((thread) => !after.has(thread)).length;
    for (const [thread, switches] of after) count += switches - (before.get(thread) ?? 0);
    return count;
  };
}

/**
 * Of all its threads. /proc counts in hundredths.
 * @param {number} pid
 */
export function cpuSecondsOf(pid) {
  const [user, system] = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ").at(-1).split(" ").slice(11, 13);
  return (Number(user) + Number(system)) / 100;
}
