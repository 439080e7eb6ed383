import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { assertFields, seq } from "../support/expect.mjs";

const paths = (items) => items.map(({ path }) => path);

export const fs_read = {
  async "follows a cursor to the end of a file"(server, workspace) {
    workspace.write({ log: seq(5000) });
    const first = await server.call("fs_read", { path: "log" });
    const rest = await server.call("fs_read", { path: "log", cursor: first.next_cursor });
    assertFields(first, { truncated: true, budget_hit: "bytes" });
    assert.equal(first.text + rest.text, seq(5000));
  },

  async "gives an image that the client accepts"(server, workspace) {
    const png = execFileSync("ffmpeg", ["-v", "error", "-f", "lavfi", "-i", "testsrc=size=64x48", "-frames:v", "1", "-c:v", "png", "-f", "image2pipe", "-"]);
    workspace.write({ "picture.png": png });
    const call = { name: "fs_read", arguments: { path: "picture.png" } };
    const { content } = await server.client.callTool(call);
    assertFields(content[1], { type: "image", mimeType: "image/png", data: png.toString("base64") });
    await server.failsWith("denied", "fs_read", { path: "../state" });
  },
};

export const fs_read_many = {
  async "gives each file's text or error"(server, workspace) {
    workspace.write({ a: "text" });
    const { files } = await server.call("fs_read_many", { paths: ["a", "missing"] });
    assert.deepEqual([files[0].text, files[1].error.class], ["text", "not_found"]);
  },
};

export const fs_search = {
  async "gives paths, lines and text"(server, workspace) {
    workspace.write({ a: "one\ntwo\n", ".gitignore": "b", b: "two" });
    const { matches, skipped } = await server.call("fs_search", { pattern: "t.o" });
    assert.deepEqual(matches, [{ path: "a", line: 2, text: "two" }]);
    assert.deepEqual(skipped, { ignored: 1 });
  },
};

export const fs_tree = {
  async "lists entries with their sizes"(server, workspace) {
    workspace.write({ a: "12" });
    const { entries } = await server.call("fs_tree");
    assert.deepEqual(entries, [{ path: "a", type: "file", size: 2 }]);
  },
};

export const fs_related = {
  async "finds links in both directions"(server, workspace) {
    workspace.write({ "a.md": "[[b]]", "b.md": "[c](c.md)", "c.md": "" });
    const { items } = await server.call("fs_related", { path: "b.md" });
    assert.deepEqual(paths(items), ["c.md", "a.md"]);
  },
};

export const fs_stat = {
  async "describes a file, and names one that is missing"(server, workspace) {
    workspace.write({ a: "12" });
    assertFields(await server.call("fs_stat", { path: "a" }), { type: "file", size: 2 });
    await server.failsWith("not_found", "fs_stat", { path: "b" });
  },
};

export const fs_write = {
  async "writes what a command then reads"(server) {
    await server.call("fs_write", { path: "new/a", text: "naïve ✓" });
    assertFields(await server.call("shell_run", { command: "cat new/a" }), { stdout: "naïve ✓" });
  },
};

export const fs_edit = {
  async "gives the diff, and refuses the same edit twice"(server, workspace) {
    workspace.write({ a: "old\n" });
    const change = { path: "a", edits: [{ old: "old", new: "new" }] };
    assertFields(await server.call("fs_edit", change), { diff: "@@ -1,1 +1,1 @@\n-old\n+new\n" });
    await server.failsWith("not_found", "fs_edit", change);
  },
};

export const fs_move = {
  async "renames, and never overwrites"(server, workspace) {
    workspace.write({ a: "", b: "" });
    await server.failsWith("conflict", "fs_move", { path: "a", to: "b" });
    await server.call("fs_move", { path: "a", to: "c" });
    assert.ok(workspace.has("c") && !workspace.has("a"));
  },
};

export const fs_delete = {
  async "deletes a folder only when told that it may hold something"(server, workspace) {
    await server.call("fs_write", { path: "a/b", text: "" });
    await server.failsWith("invalid_argument", "fs_delete", { path: "a" });
    await server.call("fs_delete", { path: "a", recursive: true });
    assert.ok(!workspace.has("a"));
  },
};

export const fs_mkdir = {
  async "makes a folder and its parents"(server, workspace) {
    assertFields(await server.call("fs_mkdir", { path: "a/b" }), { type: "directory" });
    assert.ok(workspace.has("a/b"));
  },
};

export const fs_changes = {
  async "lists a change, and gives its diff"(server, workspace) {
    workspace.write({ a: "old\n" });
    const { change_id } = (await server.call("fs_write", { path: "a", text: "new\n" })).changes;
    assert.ok(JSON.stringify(await server.call("fs_changes", {})).includes(change_id));
    assert.match((await server.call("fs_changes", { change_id, diff: true })).diff, /^-old\n\+new$/m);
  },
};

export const fs_undo = {
  async "brings back what was deleted"(server, workspace) {
    workspace.write({ a: "kept" });
    const { change_id } = (await server.call("fs_delete", { path: "a" })).changes;
    await server.call("fs_undo", { change_id });
    assertFields(await server.call("fs_read", { path: "a" }), { text: "kept" });
  },
};
