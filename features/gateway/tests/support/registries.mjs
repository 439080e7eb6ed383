// Registries on the loopback: npm's has the packages that the tests have installed, and Python's one of our own.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const tests = fileURLToPath(new URL("../../../../tests", import.meta.url));

async function serve(test, answer) {
  const server = createServer((request, response) => {
    const body = answer(decodeURIComponent(request.url).slice(1), `http://${request.headers.host}`);
    response.writeHead(body ? 200 : 404, { "Content-Type": request.url.endsWith("/") ? "text/html" : "application/json" }).end(body || "{}");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  test.after(() => server.close());
  return `http://127.0.0.1:${server.address().port}/`;
}

export function npmRegistry(test) {
  const folders = Object.keys(JSON.parse(readFileSync(join(tests, "package-lock.json"))).packages);
  return serve(test, (path, origin) => {
    if (path.endsWith(".tgz") && folders.includes(path.slice(0, -".tgz".length))) {
      const words = ["-cz", "--exclude=./node_modules", "--transform=s,^\\.,package,", "-C", join(tests, path.slice(0, -".tgz".length)), "."];
      return execFileSync("tar", words, { maxBuffer: 2 ** 28 });
    }
    const versions = folders.filter((folder) => folder.endsWith(`node_modules/${path}`)).map((folder) => {
      const about = JSON.parse(readFileSync(join(tests, folder, "package.json")));
      return [about.version, { ...about, dist: { tarball: `${origin}/${folder}.tgz` } }];
    });
    return versions.length && JSON.stringify({ name: path, versions: Object.fromEntries(versions), "dist-tags": { latest: versions.at(-1)[0] } });
  });
}

const pythonServer = `import json, sys
def main():
    for line in sys.stdin:
        asked = json.loads(line)
        results = {"initialize": {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}},
                   "tools/list": {"tools": [{"name": "version", "inputSchema": {"type": "object"}}]},
                   "tools/call": {"content": [{"type": "text", "text": "VERSION " + " ".join(sys.argv[1:])}]}}
        if "id" in asked: print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], "result": results[asked["method"]]}), flush=True)
`;

function wheelOf(version) {
  const about = `tiny_server-${version}.dist-info`;
  const files = {
    "tiny_server.py": pythonServer.replace("VERSION", version),
    [`${about}/METADATA`]: `Metadata-Version: 2.1\nName: tiny-server\nVersion: ${version}\n`,
    [`${about}/WHEEL`]: "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    [`${about}/entry_points.txt`]: "[console_scripts]\ntiny-server = tiny_server:main\nother = tiny_server:missing\n",
    [`${about}/RECORD`]: "",
  };
  const zip = "import json, sys, zipfile\nwith zipfile.ZipFile(sys.stdout.buffer, 'w') as z:\n for n, t in json.load(sys.stdin).items(): z.writestr(zipfile.ZipInfo(n), t)";
  return execFileSync("python3", ["-c", zip], { input: JSON.stringify(files) });
}

export function pythonIndex(test) {
  const names = ["1.0", "2.0"].map((version) => `tiny_server-${version}-py3-none-any.whl`);
  return serve(test, (path) => (names.includes(path) ? wheelOf(path.split("-")[1]) : path === "tiny-server/" && names.map((name) => `<a href="/${name}">${name}</a>`).join("")));
}
