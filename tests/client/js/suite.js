// The client's tests. test_suite.py runs them in Node and in each browser, against a real server.

function check(condition, about) {
  if (!condition) throw new Error(`Not so: ${JSON.stringify(about)}`);
}
const same = (got, wanted) => check(JSON.stringify(got) === JSON.stringify(wanted), [got, wanted]);
const fromHex = (text) => Uint8Array.from(text.match(/../g), (pair) => Number.parseInt(pair, 16));
const failure = (work) =>
  work.then(
    (value) => check(false, ["it fails", value]),
    (error) => error,
  );

async function all(values) {
  const found = [];
  for await (const value of values) found.push(value);
  return found;
}

function drawn(width, height, colourAt) {
  const data = new Uint8ClampedArray(4 * width * height).fill(255);
  for (let n = 0; n < width * height; n++)
    data.set(colourAt(n % width, Math.floor(n / width)), 4 * n);
  return { data, width, height };
}

/**
 * `load(name)` imports a module of the client, `file(name)` gives a Blob that the test wrote, and
 * `Socket` is the class of the client's sockets. Gives null or the failure, for each test's name.
 */
export async function run({ Client, Socket, load, file }) {
  const given = JSON.parse(await (await file("given.json")).text());
  const names = ["codec", "msgpack", "patch", "photo", "query", "scanner"];
  const [
    codec,
    msgpack,
    { costOf, packedPatch },
    { DecodedPhoto },
    { Query, checkedOptions, hex },
    { Scanner },
  ] = await Promise.all(names.map((name) => load(`${name}.js`)));
  const [first, second, stranger] = await Promise.all(["0.jpg", "1.jpg", "stranger.jpg"].map(file));
  const client = new Client(given.gateway);

  /** Runs `work` while `spy(frame, send, socket)` sees each frame that a client would send. */
  async function spying(spy, work) {
    const { send } = Socket.prototype;
    Socket.prototype.send = function (bytes) {
      spy({ ...msgpack.decode(bytes), length: bytes.length }, () => send.call(this, bytes), this);
    };
    return work().finally(() => (Socket.prototype.send = send));
  }

  const tests = {
    "records are those of the test vectors"() {
      for (const vector of given.vectors.features) {
        const [x, y, size, angle] = vector.keypoint;
        const feature = { x, y, size, angle, descriptor: fromHex(vector.descriptor) };
        same(codec.project(feature.descriptor), vector.vector);
        for (const name of ["compact", "sift"])
          same(hex(codec.pack([feature], name)), vector[name]);
      }
    },

    "frames are read and written as Python's msgpack does"() {
      same(msgpack.decode(fromHex(given.reply.packed)), given.reply.values);
      const frame = { ...given.request.values, f: new Uint8Array(300), left: null };
      same(hex(msgpack.encode(frame)), given.request.packed);
    },

    async "the first features are much like those of Python"() {
      const data = new Uint8ClampedArray(await (await file("0.rgba")).arrayBuffer());
      const photo = new DecodedPhoto({ data, width: 640, height: 480 }, [640, 480]);
      const records = (bytes) =>
        Array.from({ length: bytes.length / 136 }, (_, n) =>
          bytes.subarray(136 * n, 136 * (n + 1)),
        );
      const ours = records(await photo.features(0, 120, "sift"));
      const isNear = (one, other) => [1, 3].every((n) => Math.abs(one[n] - other[n]) <= 1);
      const isAlike = (one, other) =>
        Math.hypot(...Array.from(one.subarray(8), (value, n) => value - other[8 + n])) < 180;
      const among = (theirs) =>
        ours.filter((one) => theirs.some((o) => isNear(one, o) && isAlike(one, o))).length;
      // Python starts from another scale, so it finds and orders them a little differently.
      const python = records(fromHex(given.features));
      check(ours.length === 120 && among(python) >= 55, among(python));
      check(among(python.slice(0, 60)) > 2 * among(python.slice(-60)), "the order is alike");
      check(
        (await photo.features(248, 504, "compact")).length === 256 * 14,
        "a larger scale follows",
      );
    },

    async "findAll streams each copy on a shelf, and says when the budget ends it"() {
      const shelf = await file("shelf.jpg");
      const updates = await all(client.stream(shelf, { findAll: true }));
      const { objects, out_of_budget } = updates.at(-1);
      same([objects.length, out_of_budget], [given.copies.length, false]);
      for (const [name, [x, y]] of given.copies) {
        const isThere = ({ object, object_outline }) =>
          object === name && object_outline.every(([u, v]) => Math.hypot(u - x, v - y) < 125);
        check(objects.some(isThere), [name, x, y]);
      }
      check(new Set(updates.map((update) => update.objects.length)).size > 3, "one by one");
      const short = await client.search(shelf, { findAll: true, maxBytes: 40_000 });
      check(short.out_of_budget && short.bytes_sent <= 40_000, short.bytes_sent);
    },

    "patches are those of the test vectors, also from a photo that was shrunk"() {
      const image = drawn(32, 24, (x, y) => [8 * x, 10 * y, 255 - 4 * x - 4 * y]);
      for (const { request, pixels } of given.vectors.patches) {
        const corners = request.corners.map(([x, y]) => [10 * x, 10 * y]);
        const ours = packedPatch(image, [320, 240], { ...request, corners });
        const apart = (byte, n) => Math.abs(byte - ours[n]);
        // Rounding may differ by a step in either half of a byte.
        const steps = Array.from(fromHex(pixels), apart).filter((step) => step);
        check(steps.length < 8 && steps.every((step) => [1, 15, 16, 17].includes(step)), hex(ours));
        same([ours.length, costOf(request)], [pixels.length / 2, 16 + pixels.length / 2]);
      }
    },

    async "a request for pixels is answered first, and holds back the features"() {
      const photo = new DecodedPhoto(
        drawn(320, 240, (x, y) => [(x * x * y) % 251, 0, 0]),
        [320, 240],
      );
      const query = new Query(photo, checkedOptions({}), 0);
      const next = async () => {
        await query.prepare();
        return msgpack.decode(query.nextFrame());
      };
      same([(await next()).y, (await next()).n, query.dueAt()], [2048, 1, Infinity]);
      const patch = {
        corners: [
          [0, 0],
          [9, 0],
          [9, 9],
          [0, 9],
        ],
        width: 24,
        height: 32,
      };
      query.read({ t: "update", verdict: "searching", sequence: 1, patch });
      const { n, z, f } = await next();
      same([n, z.length, f], [2, 2 + 384 + 2 * (2 + 24), undefined]);
      query.read({ t: "update", verdict: "searching", sequence: 2 });
      check(query.dueAt() === Infinity, "it waits for the patch's answer");
      query.read({ t: "update", verdict: "searching", sequence: 3 });
      const batch = await next();
      same([batch.n, batch.f.length], [3, 32 * 14]);

      for (const [options, side] of [
        [{ pixels: false }, 4],
        [{}, 64],
      ]) {
        const asked = { t: "update", patch: { ...patch, width: side, height: side } };
        const reading = async () => new Query(photo, checkedOptions(options), 0).read(asked);
        check((await failure(reading())).message.includes("more pixels"), options);
      }
    },

    async "a scan announces only real changes, and rests on a held object"() {
      const signatureOf = (seed, shift = 0) => {
        const level = (x, y) =>
          128 + 127 * Math.sin((((x + shift) >> 4) + 99 * (y >> 4) + 999 * seed) ** 2);
        return new DecodedPhoto(
          drawn(128, 96, (x, y) => Array(3).fill(level(x, y))),
          [128, 96],
        ).signature();
      };
      async function play(answers, signatures, milliseconds) {
        const [scanner, changes] = [new Scanner(), []];
        let searches = 0;
        for (const [n, signature] of (await Promise.all(signatures)).entries()) {
          if (!scanner.wants(signature, n * milliseconds)) continue;
          const ids = [...answers[Math.min(searches++, answers.length - 1)]];
          const verdict = ["no_match", "match", "ambiguous"][ids.length];
          const found =
            ids.length === 1 ? { object: ids[0], ties: [] } : { object: null, ties: ids };
          const change = scanner.conclude({ verdict, ...found }, n);
          if (change) changes.push(`${change.left ?? ""}>${change.object ?? change.ties.join("")}`);
        }
        return [changes.join(" "), searches];
      }
      for (const [answers, changes] of [
        [["a", "", "a", "", "a"], ">a"],
        [["a", "", "", "a"], ">a a> >a"],
        [["a", "ba", "a"], ">a"],
        [["ab", "ba", "b"], ">ab >b"],
        [["a", "b", "a", "b"], ">a a>b"],
        [["a", "b", ..."aaaaa"], ">a a>b b>a"],
      ]) {
        const cuts = answers.map((_, seed) => signatureOf(seed));
        same(await play(answers, cuts, 300), [changes, answers.length]);
      }
      const shifts = [0, 3, 6, 9, 6, 3, 0, 3].map((shift) => signatureOf(0, shift));
      same(await play(["a"], Array(50).fill(shifts[0]), 100), [">a", 1]);
      const [changes, searches] = await play(["a"], Array(75).fill(shifts).flat(), 100);
      check(changes === ">a" && searches > 5 && searches < 15, [changes, searches]);
    },

    async "a known photo is named and outlined, and the bytes are counted"() {
      let sent = 0;
      const count = (frame, send) => {
        if (frame.t !== "h") sent += frame.length;
        send();
      };
      const result = await spying(count, () => client.search(first));
      same([result.verdict, result.object, result.bytes_sent], ["match", given.names[0], sent]);
      same(
        given.fields.filter((name) => !(name in result)),
        [],
      );
      const middle = (outline, axis) => outline.reduce((sum, point) => sum + point[axis], 0) / 4;
      const turned = await client.search(await file("large and turned.jpg"));
      for (const axis of [0, 1]) {
        const apart = middle(turned.outline, axis) / 4 - middle(result.outline, axis);
        check(Math.abs(apart) < 40, [turned.outline, result.outline]);
      }
      same((await client.thumbnail(result.object, result.view)).type, "image/jpeg");
    },

    async "pixels, a canvas, an image and a drawing in alpha are photos too"() {
      const data = new Uint8ClampedArray(await (await file("0.rgba")).arrayBuffer());
      const sources = [await file("alpha.png")];
      if (globalThis.document) {
        const canvas = Object.assign(document.createElement("canvas"), { width: 640, height: 480 });
        canvas.getContext("2d").putImageData(new ImageData(data, 640), 0, 0);
        const image = Object.assign(new Image(), { src: URL.createObjectURL(first) });
        sources.push(new ImageData(data, 640), canvas, image);
      } else {
        sources.push({ data, width: 640, height: 480 }, new Uint8Array(await first.arrayBuffer()));
      }
      const results = await Promise.all(
        [...sources, first, first].map((one) => client.search(one)),
      );
      same([...new Set(results.map(({ object }) => object))], [given.names[0]]);
    },

    async "budgets and options hold"() {
      const updates = await all(client.stream(first, { earlyStop: false, maxBytes: 900, top: 2 }));
      same(
        updates.map(({ verdict }) => verdict),
        ["searching", "match"],
      );
      const { bytes_sent, ranking } = updates[1];
      check(bytes_sent > 880 && bytes_sent <= 900 && ranking.length <= 2, updates[1]);
      same((await client.search(first, { encoding: "sift" })).object, given.names[0]);
      same((await client.search(stranger, { maxBytes: 2100 })).verdict, "no_match");
      same((await client.search(await file("one pixel.png"))).verdict, "no_match");
    },

    async "a camera gives a pose"() {
      const camera = [640, 640, 319.5, 239.5, -0.01];
      const posed = await client.search(first, { camera });
      same(posed.camera, camera);
      check(posed.camera_from_object[2][3] > 0 && posed.reprojection_error < 5, posed);
    },

    async "bad input gets a sentence"() {
      for (const [photo, options, code, words] of [
        [new Blob(["%PDF"]), {}, "bad_photo", "Cannot read the photo"],
        [42, {}, "bad_photo", "Cannot read the photo"],
        [first, { max_bytes: 500 }, "bad_request", "maxBytes"],
        [first, { maxBytes: 20 }, "bad_request", "holds no feature"],
        [first, { top: -1 }, "bad_request", "top"],
      ]) {
        const error = await failure(client.search(photo, options));
        check(error.code === code && error.message.includes(words), [error.code, error.message]);
      }
    },

    async "leaving a stream or aborting it cancels the query"() {
      const withheld = (frame, send) => frame.t === "b" || send();
      for (const aborts of [false, true]) {
        const [queryId, leaving] = [crypto.randomUUID(), new AbortController()];
        const updates = client.stream(stranger, { queryId, signal: leaving.signal });
        await spying(withheld, async () => {
          await updates.next();
          if (!aborts) return updates.return();
          leaving.abort();
          same((await failure(updates.next())).name, "AbortError");
        });
        same((await all(client.watch({ queryId }))).at(-1).verdict, "cancelled");
      }
    },

    async "a lost connection is replayed, with the same result"() {
      const options = { earlyStop: false, maxBytes: 1500 };
      const attempts = [];
      const dropping = (frame, send, socket) => {
        if (frame.t === "o") attempts.push(frame.a ?? 0);
        return frame.t === "b" && attempts.length < 3 ? socket.close() : send();
      };
      const replayed = await spying(dropping, () => client.search(second, options));
      same(attempts, [0, 1, 2]);
      same(replayed.ranking, (await client.search(second, options)).ranking);
    },

    async "silence ends at the timeout, and a closed client ends its searches"() {
      const brief = new Client(given.gateway);
      same((await brief.status()).ready, true);
      const searching = (options) =>
        spying(
          () => {},
          () => failure(brief.search(first, options)),
        );
      same((await searching({ timeout: 300 })).code, "deadline");
      const waiting = searching();
      brief.close();
      same((await waiting).code, "closed");
    },

    async "a scan of a recording announces each object"() {
      const frames = [first, second, stranger].flatMap((photo) => Array(5).fill(photo));
      const changes = await all(client.scan(frames, { fps: 2, maxBytes: 2100 }));
      const [one, other] = given.names;
      same(
        changes.map(({ left, object }) => [left, object]),
        [
          [null, one],
          [one, other],
          [other, null],
        ],
      );
    },
  };

  const outcomes = {};
  for (const [name, test] of Object.entries(tests)) {
    try {
      await test();
      outcomes[name] = null;
    } catch (error) {
      outcomes[name] = `${error}\n${error.stack}`;
    }
  }
  client.close();
  return outcomes;
}
