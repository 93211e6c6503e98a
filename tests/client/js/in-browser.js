// On another site than the gateway's, as an app's page would be.

import { run } from "./suite.js";

async function outcomes() {
  const file = async (name) => (await fetch(name)).blob();
  const { gateway } = await (await fetch("given.json")).json();
  const { Client } = await import(`${gateway}/bestfirst.js`);
  const load = (name) => import(`${gateway}/client/${name}`);
  return run({ Client, Socket: WebSocket, load, file });
}

const body = JSON.stringify(await outcomes().catch((error) => ({ loading: String(error) })));
await fetch("outcomes", { method: "POST", body });
