// The settings file: each stated range, and the file's own size and nesting.
import assert from "node:assert/strict";
import { truncateSync } from "node:fs";

import { MiB, nested, times, tryLimits } from "./support/rows.mjs";
import { reading, statedRanges } from "./support/setting-rows.mjs";

/** What a table cannot do without. */
const required = {
  "runners.one": 'kind = "slurm"',
  "tenants.one": 'roots = ["root"]',
  tunnel: `tunnel_id = "tunnel_${"0".repeat(32)}"\napi_key = "file:key"`,
};

/** A default may not be above its ceiling. */
const ceilings = {
  "shell.default_timeout_ms": "shell.max_timeout_ms",
  "files.default_timeout_ms": "shell.max_timeout_ms",
  "files.default_results": "files.max_results",
  "files.default_scanned": "files.max_scanned",
  "files.default_bytes": "files.max_bytes",
};

function rangeRow({ table, key, least, most }) {
  const name = `${table}.${key}`;
  const others = [...(required[table]?.split("\n") ?? []).map((line) => `${table}.${line}`), ceilings[name] ? `${ceilings[name]} = ${most}` : ""];
  // Only a host's tenants have a share of the disk.
  const file = (value) => [`${name} = ${value}`, ...others, key === "max_disk_bytes" ? "[host]" : ""].join("\n");
  return {
    limit: `${name} is from ${least} to ${most}`,
    within: ({ accepts }) => [least, most].forEach((value) => accepts(file(value))),
    past: ({ refuses }) => [least - 1, most + 1].forEach((value) => refuses(file(value), new RegExp(`:1: .*${key} must be .*from ${least} to ${most}`))),
  };
}

const daysRow = (table) => ({
  limit: `${table}.retention_days is above 0 and up to 36500`,
  within: ({ accepts }) => [0.001, 36_500].forEach((days) => accepts(`${table}.retention_days = ${days}`)),
  past: ({ refuses }) => [0, 36_500.1].forEach((days) => refuses(`${table}.retention_days = ${days}`, /:1: .*36500/)),
});

const ranges = statedRanges();
assert.ok(ranges.length > 30, "the reference has changed how it states a range");

tryLimits(reading, [
  ...ranges.map(rangeRow),
  daysRow("jobs"),
  daysRow("changes"),
  {
    limit: "a settings file may be large, but not of any size",
    within: ({ accepts }) => accepts(`sandbox.hosts = [${times(20_000, (index) => `"host${index}.example.org"`)}]`),
    past({ rig }) {
      truncateSync(rig.flags[1], 3072 * MiB); // As when --config names a disk image by mistake.
      const { status, said } = rig.attempt("token", "list");
      assert.match(said, /config\.toml/);
      assert.equal(status, 2);
    },
  },
  {
    limit: "a settings file's lists may not nest without end",
    past: ({ refuses }) => refuses(`roots = ${nested(1_000_000)}`, /config\.toml:1/),
  },
  {
    limit: "a settings file's tables may not nest without end",
    past: ({ refuses }) => refuses(`${"a.".repeat(1_000_000)}a = 1`, /config\.toml:1/),
  },
  {
    limit: "--chaos-rate is from 0.001 to 10000",
    within: ({ rig }) => ["0.001", "10000"].forEach((rate) => assert.equal(rig.attempt("serve", "--chaos-rate", rate, "--chaos-kills", "1").status, 0)),
    past: ({ rig }) => ["0.0009", "10001"].forEach((rate) => assert.match(rig.attempt("serve", "--chaos-rate", rate).said, /0\.001.*10000/)),
  },
]);
