import { until } from "../../../../tests/interop/support/conditions.mjs";
import { Host } from "../../../../tests/interop/support/host.mjs";
import { send } from "../../../../tests/limits/support/http.mjs";
import { assertModestMemory, capped, Rig } from "../../../../tests/limits/support/rig.mjs";

/** A host refuses to be root. */
const launcher = [...capped, ...(process.getuid() === 0 ? ["unshare", "--map-user=1000", "--map-group=1000"] : [])];

export const rpc = (method, params) => ({ jsonrpc: "2.0", id: 1, method, params });

/** Gives rows a host whose one tenant, ann, has the rig's root. */
export async function hosted(test, settings = "", KindOfRig = Rig) {
  const rig = new KindOfRig(test, `${settings}\n[tenants.ann]\nroots = ["root"]`);
  const host = await Host.start(rig.folder, { env: rig.env, launcher });
  rig.endings.push(() => host.stop(), () => rig.cancelJobs());
  const token = host.tokenOf("ann");
  const post = (body, headers) => send(host.urlOf("ann"), { token, headers, body: typeof body === "string" ? body : JSON.stringify(body) });
  const answers = () => until("the tenant is served again", async () => (await post(rpc("ping"))).status === 200);
  const checks = [() => assertModestMemory(host.pid), answers];
  return { rig, host, token, post, checks };
}
