import assert from "node:assert/strict";
import { test } from "node:test";

import { compare, isWorse } from "./comparison.mjs";

/** Compares two builds whose figures are given, one for each run. */
async function isFoundWorse(row, ours, theirs) {
  const group = async (lab) => [{ name: "a row", value: (lab.program === "other" ? theirs : ours).shift(), ...row }];
  return isWorse((await compare(group, "other"))[0]);
}

test("a row is worse once it costs a tenth more, in most runs", async () => {
  assert.equal(await isFoundWorse({}, [109], [100]), false);
  assert.equal(await isFoundWorse({}, [111, 100, 111], [100, 100, 100]), true);
  assert.equal(await isFoundWorse({}, [150, 100, 105], [100, 100, 100]), false);
  assert.equal(await isFoundWorse({}, [1, 1, 1], [0, 0, 0]), true);
  assert.equal(await isFoundWorse({}, [], [1, 1, 1]), true);
});

test("a rate is worse when it is lower", async () => {
  assert.equal(await isFoundWorse({ minRatio: 1 }, [200], [100]), false);
  assert.equal(await isFoundWorse({ minRatio: 1 }, [85, 85, 85], [100, 100, 100]), true);
});

test("a row's noise is allowed, and no more", async () => {
  assert.equal(await isFoundWorse({ noise: 2 }, [3], [1]), false);
  assert.equal(await isFoundWorse({ noise: 2 }, [4, 4, 4], [1, 1, 1]), true);
});

test("the builds take turns, and peers are left out", async () => {
  let order = "";
  const mark = (letter) => () => [(order += letter).length];
  await compare(async (lab) => {
    await lab.medians(2, { ours: mark(lab.program === "other" ? "b" : "a") }, { peer: mark("p") });
    return [];
  }, "other");
  assert.equal(order, "ababab");
});

test("one build's failure ends the comparison", async () => {
  const group = async (lab) => {
    await lab.medians(2, { ours: () => (lab.program === "other" ? assert.fail("broken") : [1]) });
    return [];
  };
  await assert.rejects(compare(group, "other"), /broken/);
});
