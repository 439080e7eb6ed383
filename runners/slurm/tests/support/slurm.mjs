import { execFile, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { chmodSync, existsSync, mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";

import { until } from "../../../../tests/interop/support/conditions.mjs";

if (!process.env.CLUSTER_FOLDER) throw new Error("Start these tests with runners/slurm/tests/run");

/** What is in here, no node can see. */
export const serverFolder = join(process.env.CLUSTER_FOLDER, "server");
export const nodeNames = ["n1", "n2"];
export const nodeCpus = 12;

/** @param {string} folder */
const settingsIn = (folder) => `ClusterName=test
SlurmctldHost=${hostname().split(".")[0]}(127.0.0.1)
SlurmUser=root
AuthInfo=socket=${folder}/munge.socket
StateSaveLocation=${folder}/controller
SlurmctldPidFile=${folder}/controller.pid
SlurmctldLogFile=${folder}/controller.log
SlurmdSpoolDir=${folder}/%n
SlurmdPidFile=${folder}/%n.pid
SlurmdLogFile=${folder}/%n.log
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SlurmdParameters=config_overrides
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=500
JobAcctGatherType=jobacct_gather/linux
JobAcctGatherParams=OverMemoryKill
JobAcctGatherFrequency=1
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
MessageTimeout=4
ReturnToService=2
GresTypes=gpu
${nodeNames.map((name, index) => `NodeName=${name} NodeHostname=${name} NodeAddr=127.0.0.1 Port=${6821 + index} CPUs=${nodeCpus} RealMemory=8000 Gres=gpu:1`).join("\n")}
PartitionName=batch Nodes=ALL Default=YES PriorityTier=1
PartitionName=urgent Nodes=ALL PriorityTier=2 PreemptMode=OFF
PartitionName=hourly Nodes=ALL MaxTime=60
`;

/** Real Slurm. Each node has its own processes and /tmp, as another machine would. */
export class Slurm {
  #folder = mkdtempSync(join(process.env.CLUSTER_FOLDER, "slurm-"));
  #daemons = new Map();
  conf = join(this.#folder, "slurm.conf");

  async start() {
    chmodSync(this.#folder, 0o755);
    const own = (name) => join(this.#folder, name);
    for (const name of ["controller", ...nodeNames]) mkdirSync(own(name));
    writeFileSync(this.conf, settingsIn(this.#folder));
    writeFileSync(own("gres.conf"), "Name=gpu File=/dev/full\n"); // Any device will do for a GPU.
    writeFileSync(own("munge.key"), randomBytes(128), { mode: 0o600 });
    const files = ["socket", "key", "pid", "seed"].map((kind) => `--${kind === "socket" ? kind : `${kind}-file`}=${own(`munge.${kind}`)}`);
    this.#spawn("munge", "munged", "-F", "-f", ...files);
    await until("munged listens", () => existsSync(own("munge.socket")));
    await this.startController();
    await Promise.all(nodeNames.map((name) => this.startNode(name)));
  }

  /** @param {...string} flags `-c` has it forget every job. */
  async startController(...flags) {
    this.#spawn("controller", "slurmctld", "-D", ...flags);
    await until("the controller answers", () => this.run("scontrol", "ping").then((text) => text.includes("UP"), () => false));
  }

  /** It saves its state. */
  stopController() {
    return this.#stop("controller", "SIGTERM");
  }

  /** @param {string} name */
  async startNode(name) {
    const script = 'mount -t tmpfs none "$1" && mount -t tmpfs none /tmp && slurmd -D -N "$2" & wait';
    this.#spawn(name, "unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc", "bash", "-c", script, "node", serverFolder, name);
    await until(`${name} is up`, async () => /^(idle|mixed|allocated)\n/.test(await this.run("sinfo", "-h", "-n", name, "-o", "%T")));
  }

  /**
   * As by a power cut.
   * @param {string} name
   */
  killNode(name) {
    return this.#stop(name, "SIGKILL");
  }

  async stop() {
    await Promise.all([...this.#daemons.keys()].map((name) => this.#stop(name, "SIGKILL")));
  }

  /**
   * Runs one of Slurm's programs, and returns what it printed.
   * @param {string} program
   * @param {...string} words
   */
  async run(program, ...words) {
    return (await promisify(execFile)(program, words, { env: this.#env, cwd: this.#folder })).stdout;
  }

  /**
   * The state of each job that Slurm remembers having been sent for one of ours.
   * @param {string} job_id
   */
  async statesOf(job_id) {
    return (await this.run("squeue", "-h", "--states=all", `--name=bulkhead-${job_id}`, "-o", "%T")).split("\n").filter(Boolean);
  }

  get #env() {
    return { PATH: process.env.PATH, SLURM_CONF: this.conf };
  }

  #spawn(name, program, ...words) {
    this.#daemons.set(name, spawn(program, words, { env: this.#env, cwd: "/", stdio: "ignore" }));
  }

  async #stop(name, signal) {
    const daemon = this.#daemons.get(name);
    this.#daemons.delete(name);
    if (daemon.kill(signal)) await once(daemon, "exit");
  }
}
