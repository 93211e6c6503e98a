// The client, but for how photos are decoded and sockets opened, which browsers and Node differ in.

import { Connection } from "./connection.js";
import { BestfirstError } from "./errors.js";
import { Exchange, Question, Subscription } from "./exchange.js";
import { MAX_QUERY_MS } from "./limits.js";
import { encode } from "./msgpack.js";
import { checkedOptions, hex, Query, randomBytes } from "./query.js";
import { SCAN_BUDGET, Scan } from "./scan.js";

/** @import { Server } from "./connection.js" */
/** @import { Call } from "./exchange.js" */
/** @import { DecodedPhoto } from "./photo.js" */
/** @import { QueryOptions } from "./query.js" */
/** @import { Search } from "./scan.js" */
/** @import { Change } from "./scanner.js" */
/** @import { Update } from "./updates.js" */

/** @typedef {Pick<DecodedPhoto, keyof DecodedPhoto>} Photo */
/**
 * @template Source
 * @typedef {object} Platform
 * @property {(source: Source, inDetail?: boolean) => Promise<Photo>} read
 * @property {(source: Source) => boolean} isShowing Whether a live source has a picture now.
 * @property {(address: URL) => WebSocket} openSocket
 * @property {() => void} close
 */
/**
 * @typedef {object} ClientOptions
 * @property {string} [token] From a key file. Without it, the client is a visitor.
 * @property {string} [visitor] A visitor's secret, to share their queries with another client.
 * @property {number} [timeout] Milliseconds for which a search is replayed.
 */
/** @typedef {{signal?: AbortSignal, timeout?: number}} Patience */
/** @typedef {QueryOptions & Patience} SearchOptions */
/**
 * `fps` is the rate of recorded frames. `onResult` gets each search's result, changed or not.
 * @typedef {Omit<QueryOptions, "queryId"> & {signal?: AbortSignal, fps?: number,
 *   onResult?: (result: Update) => void}} ScanOptions
 */
/**
 * @typedef {object} WatchOptions
 * @property {string} [queryId] Follow this query from its first update to its result.
 * @property {string} [source] Only the queries with this label.
 * @property {string} [after] Resume behind the update with this `cursor`.
 * @property {number} [age] Start the feed this many milliseconds ago.
 */

const CONCURRENT_SEARCHES = 4; // each takes a connection, and further ones wait their turn

/** @template Source */
export class BaseClient {
  #platform;
  #timeout;
  /** @type {Record<string, string>} */
  #headers;
  /** @type {Server} */
  #server;
  /** @type {Connection[]} */
  #idle;
  #freeTurns = CONCURRENT_SEARCHES;
  /** @type {(() => void)[]} */
  #waiting = [];
  #closing = new AbortController();

  /** @param {string | URL} address @param {ClientOptions} options
   * @param {() => Platform<Source>} platform */
  constructor(address, { token, visitor, timeout = MAX_QUERY_MS }, platform) {
    if (!/^https?:\/\/[^/]/i.test(String(address))) {
      const example = "a gateway's address looks like http://127.0.0.1:7480";
      throw new BestfirstError("bad_request", `Cannot connect to ${address}; ${example}.`);
    }
    const { origin, pathname } = new URL(address);
    const base = origin + pathname.replace(/\/$/, "");
    this.#platform = platform();
    this.#timeout = timeout;
    this.#headers = token ? { Authorization: `Bearer ${token}` } : {};
    this.#server = {
      address: base,
      openSocket: () => this.#platform.openSocket(new URL(`ws${base.slice(4)}/v1/stream`)),
      hello: encode(
        token ? { t: "h", token } : { t: "h", visitor: visitor ?? hex(randomBytes(12)) },
      ),
      hasAnswered: false,
      bytesSent: 0,
    };
    this.#idle = [new Connection(this.#server)]; // connects while the first photo is being taken
  }

  /** Every byte of every frame that this client has sent. */
  get bytesSent() {
    return this.#server.bytesSent;
  }

  /** Recognises a photo. @param {Source} photo @param {SearchOptions} [options] */
  search(photo, options) {
    return last(this.stream(photo, options));
  }

  /** As `search`, with an update after each batch. Leaving the loop cancels the query.
   * @param {Source} photo @param {SearchOptions} [options] @returns {AsyncGenerator<Update, void>} */
  async *stream(photo, { signal, timeout, ...options } = {}) {
    const [started, checked] = [performance.now(), checkedOptions(options)];
    const giveTurn = await this.#takeTurn();
    try {
      this.#either(signal).throwIfAborted();
      const read = await this.#platform.read(photo, checked.findAll);
      try {
        yield* this.#converse(new Query(read, checked, started), { signal, timeout });
      } finally {
        read.close();
      }
    } finally {
      giveTurn();
    }
  }

  /**
   * Watches a video element or a canvas, or else recorded frames, and yields when the object in
   * view changes or leaves.
   * @param {Source | Iterable<Source> | AsyncIterable<Source>} video @param {ScanOptions} [options]
   * @returns {AsyncGenerator<Change, void>}
   */
  async *scan(video, { signal, fps = 30, onResult, ...options } = {}) {
    const checked = checkedOptions({ maxBytes: SCAN_BUDGET, ...options });
    if (checked.queryId || !(fps > 0)) {
      throw new BestfirstError("bad_request", "A scan takes no queryId, and an fps above 0.");
    }
    /** @type {Search} */
    const search = (photo, patience) =>
      this.#converse(new Query(photo, checked, performance.now()), patience);
    const scan = new Scan(this.#platform, search, this.#either(signal), onResult);
    const isRecorded = Symbol.iterator in Object(video) || Symbol.asyncIterator in Object(video);
    if (isRecorded) yield* scan.recorded(/** @type {Iterable<Source>} */ (video), fps);
    else yield* scan.live(/** @type {Source} */ (video));
  }

  /** One query's updates, or else those of every query that the caller may see.
   * @param {WatchOptions & Patience} [options] */
  watch({ queryId, source, after, age = 0, signal, timeout = Infinity } = {}) {
    const subscription = new Subscription({ t: "w", q: queryId, s: source, after }, age);
    return this.#converse(subscription, { signal, timeout });
  }

  /** Ends a query with the verdict `cancelled`, unless it has ended. @param {string} queryId */
  async cancel(queryId) {
    await last(this.#converse(new Question({ t: "c", q: queryId }, "ok"), {}));
  }

  /** Whether a search would be answered. */
  async status() {
    const { ready, problems, objects } = await last(
      this.#converse(new Question({ t: "s" }, "status"), {}),
    );
    return /** @type {{ready: boolean, problems: string[], objects: number | null}} */ ({
      ready,
      problems,
      objects,
    });
  }

  /** A small JPEG of an object's first photo, or of the named one.
   * @param {string} object @param {string | null} [view] */
  async thumbnail(object, view) {
    // A URL would read the ids "." and ".." as steps in its path. The server trims the space.
    const id = encodeURIComponent(/^\.\.?$/.test(object) ? ` ${object}` : object);
    const { address } = this.#server;
    const url = `${address}/v1/thumbnails/${id}?${new URLSearchParams(view ? { view } : {})}`;
    const response = await fetch(url, { headers: this.#headers }).catch(() => {
      throw new BestfirstError("unavailable", `The server at ${address} does not answer.`);
    });
    if (response.ok) return response.blob();
    const { code, message } = await response.json();
    throw new BestfirstError(code, message);
  }

  /** Ends all that is going on. */
  close() {
    this.#closing.abort(new BestfirstError("closed", "The client is closed."));
    for (const connection of this.#idle.splice(0)) connection.close();
    this.#platform.close();
  }

  /** @template Reply @param {Call<Reply>} call @param {Patience} patience */
  async *#converse(call, { signal, timeout = this.#timeout }) {
    this.#idle = this.#idle.filter((connection) => connection.state !== "closed");
    const exchange = new Exchange(this.#server, call, timeout, this.#idle.pop());
    try {
      yield* exchange.replies(this.#either(signal));
    } finally {
      if (this.#closing.signal.aborted) exchange.connection?.close();
      else if (exchange.connection) this.#idle.push(exchange.connection);
    }
  }

  /** @param {AbortSignal} [signal] */
  #either(signal) {
    return signal ? AbortSignal.any([signal, this.#closing.signal]) : this.#closing.signal;
  }

  /** Resolves to the function that ends the turn. @returns {Promise<() => void>} */
  async #takeTurn() {
    if (this.#freeTurns) this.#freeTurns--;
    else await new Promise((begin) => this.#waiting.push(() => begin(null)));
    return () => (this.#waiting.shift() ?? (() => this.#freeTurns++))();
  }
}

/** @template T @param {AsyncIterable<T>} values */
async function last(values) {
  let latest;
  for await (const value of values) latest = value;
  return /** @type {T} */ (latest);
}
