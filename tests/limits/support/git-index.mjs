// Git would take a million files to write an index this large.
import { createHash } from "node:crypto";

const [headerBytes, fixedBytes, hashBytes, fillerBytes] = [12, 62, 20, 256];
const emptyBlob = createHash("sha1").update("blob 0\0").digest();
const entryBytes = (name) => (fixedBytes + name.length + 8) & ~7;

/**
 * A version 2 index, as gitformat-index(5) lays it out.
 * @param {number} bytes A multiple of 8.
 * @param {string} first A name that sorts before `m/`.
 * @param {string} last One that sorts after it.
 */
export function indexOf(bytes, first, last) {
  const index = Buffer.alloc(bytes);
  let [at, count] = [headerBytes, 0];
  const add = (name) => {
    index.writeUInt32BE(0o100644, at + 24);
    emptyBlob.copy(index, at + 40);
    index.writeUInt16BE(name.length, at + 60);
    index.write(name, at + fixedBytes, "latin1");
    at += entryBytes(name);
    count += 1;
  };
  const room = () => bytes - hashBytes - entryBytes(last) - at;
  add(first);
  while (room() > 0) add(`m/${String(count).padStart(8, "0")}/`.padEnd((room() < 2 * fillerBytes ? room() : fillerBytes) - fixedBytes - 1, "x"));
  add(last);
  index.write("DIRC\0\0\0\x02", "latin1");
  index.writeUInt32BE(count, 8);
  createHash("sha1").update(index.subarray(0, at)).digest().copy(index, at);
  return index;
}
