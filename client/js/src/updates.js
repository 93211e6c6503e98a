// What a server sends back. The fields are those of docs/results.md, under the same names.

/**
 * A recognised object and its place, in pixels of the upright photo.
 * @typedef {object} Found
 * @property {string | null} object
 * @property {number | null} score
 * @property {Record<string, unknown>} metadata
 * @property {number[][] | null} outline The matched view's corners, clockwise from the top left.
 * @property {number[][] | null} object_outline The object itself, without the view's background.
 * @property {"solid" | "flat" | "unknown"} shape
 * @property {string | null} view The name of the catalog photo that matched.
 * @property {number} query_photo
 * @property {number[][] | null} query_from_view
 * @property {number[][] | null} pairs On request: x and y in the query, then in the view.
 * @property {number} confidence From 0 to 1: that `object` is right, or else the first of the ranking.
 * @property {boolean} mirrored
 * @property {number[][] | null} camera_from_object With `pose`. The fields below come with it.
 * @property {"metre" | "width" | null} unit
 * @property {number | null} component
 * @property {number[] | null} camera
 * @property {number | null} reprojection_error
 * @property {number | null} rotation_error
 * @property {number[][] | null} object_points
 */
/**
 * @typedef {object} Progress
 * @property {string} query_id
 * @property {"searching" | "match" | "ambiguous" | "no_match" | "cancelled" | "failed"} verdict
 * @property {{object: string, score: number}[]} ranking
 * @property {string[]} ties With `ambiguous`: the objects that it may be.
 * @property {Found[]} objects Those of `ties`, or with `findAll` each copy in view, so far.
 * @property {Found[]} found With `findAll`, while searching: those since the update before.
 * @property {boolean} out_of_budget With `findAll`: the budget ended the search early.
 * @property {string | null} tag The one that was searched within.
 * @property {string | null} source
 * @property {number} time
 * @property {number} sequence
 * @property {number} features_sent
 * @property {number} bytes_sent
 * @property {number} elapsed_ms
 * @property {string | null} error
 * @property {string | null} cursor In a subscription: pass it as `after` to resume.
 * @property {boolean} gap In a subscription: updates before this one may have been missed.
 */
/** @typedef {Found & Progress} Update The state of a query. The last one is its result. */

/** @param {Partial<Found>} values @returns {Found} */
const foundFrom = (values) => ({
  object: null,
  score: null,
  metadata: {},
  outline: null,
  object_outline: null,
  shape: "unknown",
  view: null,
  query_photo: 0,
  query_from_view: null,
  pairs: null,
  confidence: 0,
  mirrored: false,
  camera_from_object: null,
  unit: null,
  component: null,
  camera: null,
  reprojection_error: null,
  rotation_error: null,
  object_points: null,
  ...values,
});

/** A frame leaves out the fields that do not apply. @param {Record<string, any>} frame
 * @returns {Update} */
export function updateFrom({ t, attempt, patch, region, objects = [], found = [], ...values }) {
  return {
    query_id: "",
    verdict: "searching",
    ranking: [],
    ties: [],
    objects: objects.map(foundFrom),
    found: found.map(foundFrom),
    out_of_budget: false,
    tag: null,
    source: null,
    time: 0,
    sequence: 0,
    features_sent: 0,
    bytes_sent: 0,
    elapsed_ms: 0,
    error: null,
    cursor: null,
    gap: false,
    ...foundFrom(values),
  };
}
