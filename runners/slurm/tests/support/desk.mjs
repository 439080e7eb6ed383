import { mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before } from "node:test";

import { clientKinds } from "../../../../tests/interop/support/clients.mjs";
import { outerPid, until } from "../../../../tests/interop/support/conditions.mjs";
import { Workspace } from "../../../../tests/interop/support/workspace.mjs";
import { serverFolder, Slurm } from "./slurm.mjs";

/** A cluster for the tests of the calling file. */
export function clusterForFile() {
  const slurm = new Slurm();
  before(() => slurm.start());
  after(() => slurm.stop());
  return slurm;
}

/**
 * The same client, but its jobs go to the runner `hpc` unless they name one.
 * @param {import("../../../../tests/interop/support/clients.mjs").ClientKind} kind
 */
function onCluster(kind) {
  function newTransport(server) {
    const transport = kind.newTransport(server);
    const send = transport.send.bind(transport);
    transport.send = (message, options) => {
      if (message.params?.name === "job_start") message.params.arguments = { runner: "hpc", ...message.params.arguments };
      return send(message, options);
    };
    return transport;
  }
  return { ...kind, newTransport };
}

/** A workspace whose root the nodes share, and whose state folder they cannot see. */
export class ClusterWorkspace extends Workspace {
  /**
   * @param {import("node:test").TestContext} test
   * @param {Slurm} slurm
   * @param {{kind?: object, more?: string, folder?: string}} [options] `more` goes into the runner's table.
   */
  constructor(test, slurm, { kind = clientKinds[0], more = "", folder = "../runner" } = {}) {
    super(onCluster(kind));
    this.stateDir = mkdtempSync(join(serverFolder, "state-"));
    this.runnerFolder = join(this.root, folder);
    this.isSandboxed = false; // These tests signal keepers by their pids. A tenant's job has its own test.
    this.settings = `sandbox.enabled = false\n[runners.hpc]\nkind = "slurm"\nfolder = "${this.runnerFolder}"\nslurm_conf = "${slurm.conf}"\nbin_dir = "bin"\npoll_ms = 300\n${more}`;
    mkdirSync(join(this.root, "../bin"));
    test.after(() => this.remove());
  }

  /**
   * Puts a script in the place of one of Slurm's programs. It runs in the root.
   * @param {string} program
   * @param {string} script Calls the real one as `real`.
   */
  intercept(program, script) {
    writeFileSync(join(this.root, "../bin", program), `#!/bin/bash\ncd ${this.root}\nargs=("$@")\nreal() { /usr/bin/${program} "\${args[@]}"; }\n${script}\n`, { mode: 0o755 });
  }

  async recordedPid() {
    const onNode = await super.recordedPid();
    return until("its process is found", () => outerPid(onNode, this.root));
  }
}

/**
 * Waits until a job's status passes a test, and returns it.
 * @param {import("../../../../tests/interop/support/server.mjs").Server} server
 * @param {string} job_id
 * @param {(job: object) => unknown} test
 */
export function statusWhen(server, job_id, test) {
  return until(`${job_id} has ${test}`, async () => {
    const job = await server.call("job_status", { job_id, wait_ms: 100 });
    return test(job) && job;
  });
}

/**
 * Starts a job, and waits until its command runs.
 * @param {import("../../../../tests/interop/support/server.mjs").Server} server
 * @param {string} command
 * @param {object} [more]
 */
export async function startRunning(server, command, more = {}) {
  const { job_id } = await server.call("job_start", { command: `echo up; ${command}`, ...more });
  return statusWhen(server, job_id, (job) => job.output_bytes > 0);
}
