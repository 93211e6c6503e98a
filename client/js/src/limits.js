// The numbers that clients and servers must agree on.

/** @typedef {"compact" | "sift"} Encoding */

export const VERSION = 1;
/** The verdict is tested at these feature counts. */
export const CHECKPOINTS = [16, 32, 64, 120, 248, 504, 1016, 2048];
export const MAX_FEATURES = 2048;
export const DEFAULT_BUDGET = 16 * 1024;
export const MAX_QUERY_MS = 30_000;
export const QUERY_ID_BYTES = 12;
export const RECORD_BYTES = { compact: 14, sift: 136 };
/** The longer side that a query photo is decoded at. */
export const QUERY_PIXELS = 640;
/** And for the regions and patches of a search for every object. */
export const DETAILED_PIXELS = 4096;
