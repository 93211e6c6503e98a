// An object's metadata, as a person reads it.

/** @typedef {Record<string, unknown>} Metadata */

/** Lists and maps as prose, not as JSON. @param {unknown} value @returns {string} */
export function inWords(value) {
  if (value === null) return "";
  if (typeof value !== "object") return String(value);
  const isNested = Object.values(value).some((item) => item && typeof item === "object");
  const items = Object.entries(value).map(
    ([name, item]) => (Array.isArray(value) ? "" : `${name}: `) + inWords(item),
  );
  return items.join(isNested ? "\n" : ", ");
}

/** Spreadsheets write a field's name in any case. @param {Metadata} metadata @param {string} name */
export const fieldOf = (metadata, name) =>
  inWords(Object.entries(metadata).find(([one]) => one.toLowerCase() === name)?.[1] ?? "").trim();

/** @param {{object: string | null, metadata: Metadata}} found */
export const nameOf = ({ object, metadata }) => fieldOf(metadata, "title") || (object ?? "");
