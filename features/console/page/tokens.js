import { useRoute } from "./hooks.js";
import { Dialog, facts, Filter, OpenDialog, pagedList } from "./parts.js";
import { ask } from "./server.js";
import { button, code, div, group, h, h1, input, label, p, span, strong } from "./tags.js";
import { exact, moment, pill } from "./text.js";

function NewToken() {
  const [wanted, setWanted] = React.useState({ tenant: "", name: "", ttl: "90d", admin: false });
  const field = (/** @type {"tenant" | "name" | "ttl"} */ name, /** @type {string} */ title) =>
    p(label(title, input({ value: wanted[name], maxLength: 200, disabled: name === "tenant" && wanted.admin, onChange: (event) => setWanted({ ...wanted, [name]: event.target.value }) })));
  const act = async () => {
    const { admin, ttl } = wanted;
    const { token } = await ask("create-token", { admin, ttl, name: wanted.name || undefined, workspace: admin ? undefined : wanted.tenant.trim() });
    return group(p("Copy it now. It is not shown again."), p(code({ className: "token" }, token)));
  };
  return h(
    Dialog,
    { title: "Make a token", verb: "Make it", act: wanted.admin || wanted.tenant.trim() ? act : undefined },
    field("tenant", "Tenant"),
    p(label(input({ type: "checkbox", checked: wanted.admin, onChange: () => setWanted({ ...wanted, admin: !wanted.admin }) }), "An admin's, for every tenant and this console")),
    field("name", "Label"),
    field("ttl", "Lasts for, such as 12h or never"),
  );
}

export function Tokens() {
  const open = React.useContext(OpenDialog);
  const { text } = useRoute().filters;
  const row = (/** @type {Token} */ { id, tenant, name, state, created_at, expires_at }) => {
    const act = async () => void (await ask("revoke-token", { id }));
    const question = h(Dialog, { title: "Revoke this token?", verb: "Revoke it", act }, facts({ Token: code(id), Whose: tenant ?? "an admin's", Label: name && exact(name) }));
    return div(
      { className: "row-head" },
      div(pill(state), code(id), strong(tenant ?? "(admin)"), name && exact(name), span({ className: "quiet" }, "made ", moment(created_at), expires_at ? group(", expires ", moment(expires_at)) : ", never expires")),
      button({ className: "small", "aria-label": `Revoke ${id}`, "aria-disabled": state !== "active", onClick: () => state === "active" && open(question) }, "Revoke…"),
    );
  };
  return group(
    h1("Tokens"),
    div({ className: "bar" }, h(Filter, { name: "text", title: "Tenant, label, id or state" }), button({ onClick: () => open(h(NewToken)) }, "Make a token…")),
    pagedList({ text: text?.trim() }, (given) => ask("tokens", given), { keyOf: (token) => token.id, row, empty: "No token matches." }),
  );
}
