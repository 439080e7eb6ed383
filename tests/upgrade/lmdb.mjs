// An LMDB store as an object of tables, by way of mdb_dump's hexadecimal form. Its printable form
// cannot be loaded again in Debian 12, where it leaves a backslash unescaped.
import { execFileSync } from "node:child_process";

/** @typedef {Record<string, Record<string, string>>} Tables */

/** @returns {Tables} */
export function dumpStore(folder) {
  const dump = execFileSync("mdb_dump", ["-a", folder], { encoding: "utf8" });
  const tables = {};
  for (const [, name, rows] of dump.matchAll(/^database=(\w+)$.*?^HEADER=END$(.*?)^DATA=END$/gms)) {
    const pairs = [...rows.matchAll(/^ (.*)\n (.*)$/gm)].map(([, ...pair]) => pair.map((hex) => Buffer.from(hex, "hex").toString()));
    tables[name] = Object.fromEntries(pairs);
  }
  return tables;
}

/** @param {Tables} tables */
export function loadStore(folder, tables) {
  for (const [name, table] of Object.entries(tables)) {
    const rows = Object.entries(table).flatMap((pair) => pair.map((text) => ` ${Buffer.from(text).toString("hex")}\n`));
    execFileSync("mdb_load", ["-s", name, folder], { input: `VERSION=3\nformat=bytevalue\ntype=btree\nHEADER=END\n${rows.join("")}DATA=END\n` });
  }
}
