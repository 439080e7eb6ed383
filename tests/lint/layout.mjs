// Checks, in the current folder, that includes go one way and that the core names no runner or feature.
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";

const wiring = "cli/wiring.cpp";

// A part is known by its folder's name. These go by others too, or have a name with everyday uses.
const wordsOf = {
  console: String.raw`(?<!/dev/)console`,
  gateway: "gateway|upstream(?!_failed)", // That error class is for any provider which relays a call.
  host: String.raw`\[host\]|bulkhead host|host_settings|hosted_tenant|host\.[a-z_]+(?![\w(])|nginx|oauth|(?<!\*_)jwt`,
  local: "local[ _]runner",
  slurm: "slurm|sbatch|squeue|scancel",
  video: "video|hub|ffmpeg",
};

const inside = (folder, options) => readdirSync(folder, options).map((name) => join(folder, name)).sort();
const core = readFileSync("CMakeLists.txt", "utf8").match(/^set\(core ([^)]+)\)/m)[1].split(/\s+/);
const parts = ["runners", "features"].flatMap((kind) => inside(kind)).filter((path) => statSync(path).isDirectory());
const folders = [...core, ...parts, "cli"];
const folderOf = (path) => [...folders, "tests"].find((folder) => path.startsWith(`${folder}/`));

// Letters end a word and underscores do not, so `slurm_id` is found and `github` is not.
const namings = parts.map((part) => {
  const words = wordsOf[basename(part)] ?? basename(part);
  return { part, pattern: new RegExp(`(?<![a-z])(${words})s?(?![a-z])`, "i") };
});

function includeBreach(file, name) {
  const beside = join(dirname(file), name);
  const [from, to] = [file, existsSync(beside) ? beside : name].map(folderOf);
  if (!to || to === from) return undefined;
  if (to === "tests") return file.includes("/tests/") ? undefined : `${from} includes a test's header`;
  if (parts.includes(to)) return file === wiring ? undefined : `${from} includes ${to}, which only ${wiring} may`;
  return folders.indexOf(to) > folders.indexOf(from) ? `${from} includes ${to}, which comes after it` : undefined;
}

function namingBreach(file, text) {
  if (file === wiring || parts.includes(folderOf(file))) return undefined;
  const named = namings.find(({ pattern }) => pattern.test(text));
  return named && `"${text.match(named.pattern)[0]}" names ${named.part}`;
}

function report(place, breach) {
  if (!breach) return;
  console.error(`${place}: ${breach}`);
  process.exitCode = 1;
}

for (const file of folders.flatMap((folder) => inside(folder, { recursive: true }))) {
  if (!statSync(file).isFile()) continue;
  report(file, namingBreach(file, file));
  for (const [index, line] of readFileSync(file, "utf8").split("\n").entries()) {
    const included = line.match(/^\s*#\s*include\s*["<](.+?)[">]/)?.[1];
    report(`${file}:${index + 1}`, (included && includeBreach(file, included)) || namingBreach(file, line));
  }
}
