// What the server sends, and the libraries that the page loads as globals.
declare const Chart: typeof import("chart.js").Chart;
declare const ReactDOM: typeof import("react-dom/client") & typeof import("react-dom");

type Layer = "request" | "budget" | "work" | "runtime" | "connection";
type Position = Record<string, string | number>;

interface Page<Item> {
  items: Item[];
  next?: Position;
  total?: number;
}

interface Reach {
  hosts?: string[];
  blocked?: { kind: string; target: string; remedy: string }[];
  ports?: { port: number; url: string }[];
}

interface TerminalScreen {
  rows: string[];
  cursor?: [row: number, column: number];
  highlights: { row: number; text: string }[];
}

interface Job extends Reach {
  job_id: string;
  workspace: string;
  root: string;
  state: string;
  command: string;
  cwd: string;
  name?: string;
  reason?: string;
  limit?: string;
  exit_code?: number;
  signal?: string;
  stage_exit_codes?: number[];
  runner?: string;
  created_at: string;
  started_at?: string;
  ended_at?: string;
  duration_ms?: number;
  output_bytes: number;
  processes_left: number;
  is_live: boolean;
  is_sandboxed: boolean;
  change_id?: string;
  screen?: TerminalScreen;
}

interface LogPage {
  text: string;
  partial: string;
  offset: number;
  next_offset: number;
  first_offset: number;
  total_bytes: number;
  is_redrawn: boolean;
  is_last: boolean;
  has_ended: boolean;
}

interface Change {
  change_id: string;
  source: string;
  subject: string;
  created: number;
  modified: number;
  deleted: number;
  paths: string[];
  more_paths: number;
  is_open: boolean;
  exit_code?: number;
  signal?: string;
  refusals?: number;
}

interface ChangeDetails extends Reach {
  command?: string;
  paths: { path: string; kind: string; files?: number }[];
  diff?: string;
  output?: string;
  exit_code?: number;
  signal?: string;
  next_cursor?: string;
}

/** A short call that changed nothing, but failed, was refused something or ran outside. A file tool has no `command`. */
interface Incident extends Reach {
  command: string;
  output: string;
  ran_outside: boolean;
  exit_code?: number;
  signal?: string;
}

interface TimelineEntry {
  id: string;
  at: string;
  job?: Job;
  change?: Change;
  incident?: Incident;
}

interface Load {
  running: number;
  waiting?: number;
  queued?: number;
  max: number;
}

interface Workspace {
  name: string;
  root: string;
  trouble: string;
  calls: Load;
  jobs: Load;
  log_bytes: number;
  cpu_ms: number;
  peak_memory_bytes: number;
  sessions: number;
  calls_ended: number;
  errors: Record<Layer, number>;
  error_classes: { layer: Layer; name: string; count: number }[];
  waiting?: number;
}

interface Question {
  id: string;
  kind: "host" | "read" | "write" | "outside";
  target: string;
  deed: string;
  text: string;
  caution?: string;
  at?: string;
}

interface Grant {
  id: string;
  kind: Question["kind"];
  target: string;
  deed: string;
  text?: string;
  everywhere: boolean;
  is_refused: boolean;
  is_setting: boolean;
}

interface Token {
  id: string;
  tenant?: string;
  name?: string;
  state: string;
  created_at: string;
  expires_at?: string;
}

interface Revision {
  revision_id: string;
  name: string;
  version: string;
  state: string;
  reason: string;
  health: { state: string; cause?: string };
  finding_details: { finding: string; detail: string }[];
  differences?: { item: string; path: string; change: string; before?: unknown; after?: unknown }[];
}

interface AuditEvent {
  sequence: number;
  at: string;
  who: string;
  what: string;
  target: string;
  outcome: string;
  why: string;
  details: Record<string, unknown>;
}

interface Slice {
  age: number;
  errors: Record<Layer, number>;
  latency_ms: Partial<Record<Layer, { p50: number; p99: number }>>;
}

interface HostState {
  is_personal?: undefined;
  version: string;
  uptime_ms: number;
  draining: boolean;
  store_answers: boolean;
  tenant_count: number;
  restarts: number;
  calls: Load;
  sessions: { used: number; max: number };
  connections: { used: number; max: number };
  actors: Record<string, number>;
  troubles: Record<string, string>;
  history: { slice_ms: number; length: number; slices: Slice[] };
  tenants: Record<string, { restarts: number; actors: Record<string, { count: number; labels: string[] }> }>;
}

type ServerState = HostState | { is_personal: true; version: string; home?: string };

/** By topic: what the server answers. */
interface Answers {
  workspaces: Page<Workspace>;
  jobs: Page<Job>;
  job: Job;
  log: LogPage;
  download: { url: string };
  timeline: Page<TimelineEntry>;
  permissions: { waiting: Question[]; grants: Grant[] };
  answer: object;
  revoke: object;
  tokens: Page<Token>;
  "create-token": Token & { token: string };
  "revoke-token": Token;
  catalog: { mode?: string; revisions: Revision[] };
  audit: Page<AuditEvent>;
}
