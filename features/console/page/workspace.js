// One workspace's or one tenant's page.
import { useAnswer } from "./hooks.js";
import { JobList } from "./jobs.js";
import { facts, IsPersonal, problem, tabs } from "./parts.js";
import { Permissions } from "./permissions.js";
import { ask, readState } from "./server.js";
import { group, h, h1, h2, li, p, section, span, ul } from "./tags.js";
import { bytes, count, duration, exact } from "./text.js";
import { Timeline } from "./timeline.js";
import { loadOf } from "./workspaces.js";

/** @param {HostState["tenants"][string]} tenant */
function supervisionTree({ actors, restarts }) {
  if (!actors.tenant) return p({ className: "quiet" }, "It has no actors just now. Its next request wakes it.");
  const leaves = (/** @type {string} */ kind) => {
    const { count: all = 0, labels = [] } = actors[kind] ?? {};
    const rest = all > labels.length ? [li({ key: kind }, `and ${all - labels.length} more`)] : [];
    return [...labels.map((name, index) => li({ key: kind + index }, `${kind} `, exact(name))), ...rest];
  };
  const others = Object.keys(actors).filter((kind) => !["tenant", "budget", "session", "call"].includes(kind));
  const sessions = actors.session && li(`session × ${actors.session.count}`, ul(leaves("call")));
  return ul({ className: "tree" }, li(`tenant, with ${count(restarts, "restart")}`, ul(li("budget", ul(sessions, others.flatMap(leaves))))));
}

/** @param {{tenant: Workspace}} props */
function Use({ tenant }) {
  const { data } = useAnswer(() => readState(tenant.name), tenant.name);
  const actors = data && !data.is_personal && data.tenants[tenant.name];
  const errors = tenant.error_classes.map(({ layer, name, count: times }) => li({ key: name }, span({ className: layer }, layer), ` ${name}: ${times.toLocaleString()}`));
  return group(
    section(
      { className: "card" },
      h2("Use"),
      facts({
        Root: exact(tenant.root),
        "Calls at once": loadOf(tenant.calls),
        Jobs: loadOf(tenant.jobs),
        "CPU time": duration(tenant.cpu_ms),
        "Peak memory": bytes(tenant.peak_memory_bytes),
        "Job logs": bytes(tenant.log_bytes),
        Sessions: tenant.sessions,
        "Calls since the start": tenant.calls_ended,
        "Errors since the start": errors.length > 0 ? ul(errors) : "none",
      }),
    ),
    actors && section({ className: "card" }, h2("Supervision tree"), supervisionTree(actors)),
  );
}

/** @param {{name: string, tab?: string}} props */
export function WorkspacePage({ name, tab = "" }) {
  const isPersonal = React.useContext(IsPersonal);
  const { data, error } = useAnswer(() => ask("workspaces", { workspace: name }), name);
  const { data: permissions } = useAnswer(async () => (isPersonal ? ask("permissions", { workspace: name }) : undefined), name, 1000);
  const workspace = data?.items[0];
  if (!workspace) return group(h1(isPersonal ? "Workspace" : "Tenant"), problem(error));
  const waiting = permissions?.waiting.length;
  const titles = { "": "Timeline", jobs: "Jobs", ...(isPersonal ? { permissions: waiting ? `Permissions: ${waiting} waiting` : "Permissions" } : { use: "Use and errors" }) };
  return group(
    h1(exact(isPersonal ? workspace.root : name)),
    problem(workspace.trouble),
    tabs("Its views", Object.entries(titles).map(([each, title]) => [title, `#/workspace/${name}/${each}`, each === tab])),
    tab === "" && h(Timeline, { workspace: name }),
    tab === "jobs" && h(JobList, { workspace: name }),
    tab === "permissions" && permissions && h(Permissions, { workspace, ...permissions }),
    tab === "use" && h(Use, { tenant: workspace }),
  );
}
