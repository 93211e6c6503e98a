import { openAsBlob } from "node:fs";
import Socket from "ws";
import { Client } from "../../../client/js/src/node.js";
import { run } from "./suite.js";

const load = (name) => import(`../../../client/js/src/${name}`);
const file = (name) => openAsBlob(name);
console.log(JSON.stringify(await run({ Client, Socket, load, file })));
