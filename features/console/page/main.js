// The frame of the page: signing in, the server's state, and which view the URL asks for.
import { Audit, Catalog } from "./governance.js";
import { messageOf, useAction, useAnswer, useRoute } from "./hooks.js";
import { JobPage } from "./job.js";
import { JobList } from "./jobs.js";
import { Overview } from "./overview.js";
import { IsPersonal, OpenDialog, problem, tabs, useDialog } from "./parts.js";
import { isOwnConsole, isSignedIn, readState, session, signIn, signInWithKey, signOut } from "./server.js";
import { button, code, form, group, h, h1, header, input, label, main, p, span, strong } from "./tags.js";
import { duration, pill } from "./text.js";
import { Tokens } from "./tokens.js";
import { WorkspacePage } from "./workspace.js";
import { Tenants, Workspaces } from "./workspaces.js";

const commonViews = { jobs: "Jobs", catalog: "Outside servers", audit: "Audit trail" };
const ownViews = { workspaces: "Workspaces", ...commonViews };
const hostViews = { "": "Overview", tenants: "Tenants", ...commonViews, tokens: "Tokens" };

/** @param {{cause: string}} props */
function SignIn({ cause }) {
  const { data: isOwn, error: outage } = useAnswer(isOwnConsole, null, Infinity);
  const { run, error } = useAction();
  const submit = (/** @type {React.FormEvent<HTMLFormElement>} */ event) => {
    event.preventDefault();
    const typed = String(new FormData(event.currentTarget).get("token"));
    event.currentTarget.reset();
    run(() => signIn(typed));
  };
  const tokenForm = form(
    { onSubmit: submit },
    p({ className: "bar" }, label("Admin token", input({ type: "password", name: "token", autoComplete: "off", required: true, autoFocus: true })), button({ className: "primary" }, "Sign in")),
    p({ className: "quiet" }, "Make one with ", code("bulkhead token create --admin"), ". It is forgotten when you sign out or close this browser's tabs."),
  );
  const way = isOwn ? p("To sign in, open the newest link that ", code("bulkhead console"), " has printed in your terminal.") : tokenForm;
  return main({ className: "card sign-in" }, h1("Bulkhead"), isOwn !== undefined && way, problem(error || cause || (outage && "The server does not answer.")));
}

/**
 * @param {string[]} parts
 * @param {ServerState} state
 */
function viewOf([view, name, more], state) {
  if (view === "workspace" && name) return h(WorkspacePage, { key: name, name, tab: more });
  if (view === "job" && more) return h(JobPage, { key: more, workspace: name, id: more });
  if (view === "jobs") return group(h1("Jobs"), h(JobList));
  if (view === "catalog") return h(Catalog);
  if (view === "audit") return h(Audit);
  if (state.is_personal) return view === "" && state.home ? h(WorkspacePage, { key: state.home, name: state.home }) : h(Workspaces);
  return view === "tenants" ? h(Tenants) : view === "tokens" ? h(Tokens) : h(Overview, { state });
}

/** @param {{data?: ServerState, error?: string}} known */
function statusOf({ data, error }) {
  if (error) return pill("does not answer", "bad");
  if (!data) return pill("connecting");
  const trouble = !data.is_personal && ((data.draining && "draining") || (!data.store_answers && "the job store is failing"));
  return trouble ? pill(trouble, "bad") : pill("ready");
}

function Console() {
  const known = useAnswer(readState, null, 1000);
  const state = known.data;
  const { parts } = useRoute();
  const { dialog, setDialog } = useDialog();
  const content = React.useRef(/** @type {HTMLElement | null} */ (null));
  const isPersonal = Boolean(state?.is_personal);
  const views = Object.entries(isPersonal ? ownViews : hostViews);
  const title = parts[0] === "job" ? parts[2] : (views.find(([view]) => view === parts[0])?.[1] ?? (isPersonal ? "Workspace" : parts[1]));
  React.useEffect(() => {
    document.title = title ? `${title} - Bulkhead` : "Bulkhead";
    // The link that led here may have gone with the last view.
    if (document.activeElement === document.body) content.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
    setDialog(null);
    return () => void (document.title = "Bulkhead");
  }, [title, parts.slice(0, 2).join()]);
  const top = header(
    strong({ className: "brand" }, "Bulkhead"),
    state && tabs("Views", views.map(([view, name]) => [name, `#/${view}`, view === parts[0]])),
    span({ className: "status", role: "status" }, statusOf(known)),
    state && span({ className: "quiet about" }, state.is_personal ? state.version : `${state.version}, up ${duration(state.uptime_ms)}`),
    button({ className: "small", onClick: () => signOut(isPersonal) }, "Sign out"),
  );
  const body = main({ ref: content, tabIndex: -1, className: known.error ? "stale" : undefined }, state && viewOf(parts, state));
  return h(IsPersonal.Provider, { value: isPersonal }, h(OpenDialog.Provider, { value: setDialog }, top, body, dialog));
}

const root = ReactDOM.createRoot(/** @type {HTMLElement} */ (document.getElementById("console")));

/** All that the server has sent lives in `Console`, and goes with it. */
const draw = (cause = "") => root.render(isSignedIn() ? h(Console) : h(SignIn, { cause }));

async function takeKey() {
  const key = location.hash.match(/^#key=(.*)/)?.[1];
  if (key === undefined) return draw();
  location.replace("#/");
  await signInWithKey(key).catch((error) => draw(messageOf(error)));
}

session.addEventListener("change", (event) => draw(/** @type {CustomEvent<string>} */ (event).detail));
addEventListener("hashchange", () => location.hash.startsWith("#key=") && takeKey());
takeKey();
