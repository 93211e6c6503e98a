// The API's reference, drawn from openapi.json.

import { byId, make } from "./dom.js";

const api = await (await fetch("openapi.json")).json();

/** @typedef {Record<string, any>} Schema */

/** @param {Schema} schema @returns {Schema} */
const resolved = (schema) => api.components.schemas[schema.$ref?.split("/").pop()] ?? schema;

const prose = (text = "") =>
  text.split("`").map((part, n) => (n % 2 ? make("code", {}, part) : part));

/** @param {Schema} schema @returns {string} */
function typeOf(schema) {
  if (schema.$ref) return schema.$ref.split("/").pop();
  if (schema.anyOf)
    return schema.anyOf
      .map(typeOf)
      .filter((/** @type {string} */ type) => type !== "null")
      .join(" or ");
  if (schema.enum) return schema.enum.join(" | ");
  if (schema.type === "array") return `${typeOf(schema.items ?? schema.prefixItems[0])}[]`;
  return schema.format === "binary" ? "file" : (schema.type ?? "any");
}

/** @param {string} caption @param {[string, Schema][]} fields */
function table(caption, fields) {
  const rows = fields.map(([name, schema]) => {
    const usually = [undefined, null, ""].includes(schema.default) ? "" : ` = ${schema.default}`;
    const cells = [make("code", {}, name), typeOf(schema) + usually, prose(schema.description)];
    return make(
      "tr",
      {},
      cells.map((cell) => make("td", {}, cell)),
    );
  });
  return rows.length > 0 && make("table", {}, make("caption", {}, caption), rows);
}

/** @param {string} verb @param {Record<string, Schema>} content */
const bodies = (verb, content = {}) =>
  Object.entries(content).map(
    ([type, { schema = {} }]) =>
      table(`${verb} ${type}`, Object.entries(resolved(schema).properties ?? {})) ||
      make("p.caption", {}, `${verb} ${type}`),
  );

/** @param {Schema} operation */
function entry({ path, method, description, parameters = [], requestBody, responses }) {
  const badge = make(`span.badge.${method}`, {}, method.toUpperCase());
  return make(
    "details.card",
    {},
    make("summary", {}, badge, make("code", {}, path), make("p", {}, prose(description))),
    table(
      "Parameters",
      parameters.map((/** @type {Schema} */ { name, schema, in: place }) => [
        `${name} (${place})`,
        schema,
      ]),
    ),
    bodies("Takes", requestBody?.content),
    bodies("Gives", (responses[200] ?? responses[201])?.content),
  );
}

const operations = Object.entries(api.paths).flatMap(([path, methods]) =>
  Object.entries(methods).map(([method, operation]) => ({ path, method, ...operation })),
);
for (const tag of new Set(operations.map(({ tags }) => tags[0]))) {
  byId("reference").append(
    make("h2", {}, tag),
    ...operations.filter(({ tags }) => tags[0] === tag).map(entry),
  );
}
