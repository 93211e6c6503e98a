/** A failure that a user can cause or meet. Its message is one sentence fit to show them. */
export class BestfirstError extends Error {
  /** @param {string} code As in proto/README.md, such as `bad_photo`. @param {string} message */
  constructor(code, message) {
    super(message);
    this.name = "BestfirstError";
    this.code = code;
  }
}

/** Whether the same request may succeed later. @param {unknown} error
 * @returns {error is BestfirstError} */
export const isTransient = (error) =>
  error instanceof BestfirstError &&
  ["busy", "rate", "lost", "unavailable", "deadline"].includes(error.code);
