import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";

/** All that the releases share. `run` provides it. */
export const home = "/var/local";
export const state = join(home, ".local/state/bulkhead");
export const project = join(home, "project");

/** One release's program, on the settings and the state folder in `home`. */
export class Release {
  #program;
  #options = { cwd: project, env: { PATH: "/usr/local/bin:/usr/bin:/bin", HOME: home }, encoding: "utf8", stdio: "pipe" };

  /** @param {string} variable It holds the program's path. */
  constructor(variable) {
    this.#program = process.env[variable];
    if (!this.#program) throw new Error(`Set ${variable} to the path of a bulkhead program`);
  }

  /** @param {...string} words */
  run = (...words) => execFileSync(this.#program, words, this.#options);

  /** @param {...string} words */
  ask = (...words) => JSON.parse(this.run(...words, "--json"));

  /**
   * @param {string} tool
   * @param {object} args
   */
  call(tool, args) {
    return this.ask("call", tool, ...Object.entries(args).map(([name, value]) => `${name}=${value}`));
  }

  /**
   * Serves the A2A inbox for as long as `visit` takes.
   * @template T
   * @param {(send: (token: string, method: string, params: object) => Promise<Response>) => Promise<T>} visit
   */
  async withInbox(visit) {
    const server = spawn(this.#program, ["a2a", "serve", "--listen", "127.0.0.1:0"], this.#options);
    const ended = once(server, "close");
    try {
      const [firstLine] = await once(createInterface(server.stderr), "line");
      return await visit((token, method, params) =>
        fetch(`http://${JSON.parse(firstLine).listen}/a2a`, {
          method: "POST",
          headers: { Authorization: `Bearer ${token}`, "A2A-Version": "1.0", "Content-Type": "application/json", Connection: "close" },
          body: JSON.stringify({ jsonrpc: "2.0", id: 1, method, params }),
        }),
      );
    } finally {
      server.kill();
      await ended;
    }
  }

  /** What it says of all that is stored and cannot change by itself, by the command that asks. */
  survey({ ended, revisions, tasks }) {
    const questions = [
      ...Object.values(ended).flatMap((id) => [`jobs status ${id}`, `call job_output job_id=${id}`]),
      ...Object.values(revisions).map((id) => `mcp show ${id}`),
      ...Object.values(tasks).map((id) => `a2a show ${id}`),
      ...["token list", "mcp list", "approval list", "acp policy", "a2a inbox", "audit list --all", "audit verify"],
    ];
    return Object.fromEntries(questions.map((question) => [question, this.ask(...question.split(" "))]));
  }
}
