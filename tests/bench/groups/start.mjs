const rounds = 60;

async function timeStart(connect) {
  const begin = performance.now();
  const server = await connect();
  const elapsed = performance.now() - begin;
  await server.close();
  return [elapsed];
}

/** From spawning a server to having its list of tools. */
export async function start(lab) {
  let statesMade = 0;
  const { usual, firstEver, peer } = await lab.medians(
    rounds,
    { usual: () => timeStart(() => lab.bulkhead()), firstEver: () => timeStart(() => lab.bulkhead(`state-${statesMade++}`)) },
    { peer: () => timeStart(() => lab.mcpServerCommands()) },
  );
  const versus = { name: "mcp-server-commands", value: peer };
  return [
    { name: "Start to `tools/list`", value: usual, unit: "ms", versus, maxRatio: 0.1, headline: "Time from start to tools/list" },
    { name: "The same, creating the state folder", value: firstEver, unit: "ms", versus },
  ];
}
