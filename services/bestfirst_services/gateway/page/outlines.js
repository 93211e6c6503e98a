// The editor's outlines: one on each photo, and the board on which a curator adjusts it.

import { inPath, requestJson } from "./api.js";
import { button, fill, make } from "./dom.js";
import { picture, thumbnail } from "./thumbnails.js";
import { attempt } from "./toasts.js";

/** @typedef {import("./objects.js").View} View */
/** @typedef {import("./objects.js").Corners} Corners */

const MAX_CORNERS = 64; // as the server has it
const STEP = 1 / 400; // of the longer side, for an arrow key; ten times that with Shift
/** @type {Record<string, number[]>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** Those of one object. Nothing is sent until the editor saves. */
export class Outlines {
  element = make("div", {}, advice());
  #id;
  /** @type {Map<string, Outline>} By the digest of its view. */
  #outlines = new Map();
  /** @type {Outline | null} */
  #open = null;

  /** @param {string} id */
  constructor(id) {
    this.#id = id;
  }

  /** Gives the view's thumbnail, which opens its board. @param {View} view */
  add(view) {
    const outline = new Outline(this.#id, view);
    outline.tile.onclick = () => this.#show(this.#open === outline ? null : outline);
    this.#outlines.set(view.digest, outline);
    return outline.tile;
  }

  /** @param {View} view */
  remove(view) {
    if (this.#open?.view === view) this.#show(null);
    this.#outlines.delete(view.digest);
  }

  /** Lets the next save replace the outlines that these views have. @param {View[]} views */
  expect(views) {
    for (const view of views) {
      const outline = this.#outlines.get(view.digest);
      if (outline) outline.expected = view.outline;
    }
  }

  changes() {
    const changed = [...this.#outlines].filter(([, one]) => one.isChanged);
    return {
      outlines: Object.fromEntries(changed.map(([digest, one]) => [digest, one.byHand])),
      expected_outlines: Object.fromEntries(changed.map(([digest, one]) => [digest, one.expected])),
    };
  }

  /** @param {Outline | null} outline */
  #show(outline) {
    this.#open = outline;
    for (const one of this.#outlines.values()) one.tile.ariaExpanded = `${one === outline}`;
    fill(this.element, advice());
    if (!outline) return;
    const open = async () => {
      await outline.load();
      if (this.#open === outline) new Board(outline).showIn(this.element);
    };
    attempt(open, (message) => fill(this.element, make("p.error", { role: "alert" }, message)));
  }
}

const advice = () => make("p.advice", {}, "Choose a photo to adjust the object's outline in it.");

/** One view's outline, with the changes that are not saved yet. */
class Outline {
  /** @type {Corners} */
  automatic = [];
  /** @type {(Corners | null)[]} What Undo goes back to. */
  history = [];

  /** @param {string} id @param {View} view */
  constructor(id, view) {
    this.view = view;
    this.path = `${inPath(id)}?${new URLSearchParams({ view: view.name })}`;
    this.byHand = view.outline;
    this.expected = view.outline;
    this.small = new Drawing(view.size);
    this.tile = make(
      "button.outlined",
      { type: "button", ariaLabel: `Outline of ${view.name}`, ariaExpanded: "false" },
      thumbnail(id, view.name, view.digest),
      this.small.element,
    );
    // With the thumbnail, so only when it comes into sight. Opening the board reports a failure.
    this.tile.addEventListener("load", () => this.load().catch(() => {}), { capture: true });
  }

  get corners() {
    return this.byHand ?? this.automatic;
  }

  get isChanged() {
    return JSON.stringify(this.byHand) !== JSON.stringify(this.view.outline);
  }

  async load() {
    if (this.automatic.length) return;
    this.automatic = (await requestJson(`v1/outlines/${this.path}`)).automatic;
    this.small.draw(this);
  }
}

/** An outline over a photo. One that is set by hand shades what it leaves out. */
class Drawing {
  element = shape("svg");
  #shade = shape("path");
  #line = shape("polygon");
  #frame;

  /** @param {number[]} size */
  constructor([width, height]) {
    this.#frame = `M0,0H${width}V${height}H0Z`;
    this.element.setAttribute("viewBox", `0 0 ${width} ${height}`);
    this.element.classList.add("outline");
    this.element.append(this.#shade, this.#line);
  }

  /** @param {Outline} outline */
  draw({ corners, byHand }) {
    this.element.classList.toggle("automatic", !byHand);
    this.#shade.setAttribute("d", `${this.#frame}M${corners.join(" ")}Z`);
    this.#line.setAttribute("points", corners.join(" "));
  }
}

/** @param {string} tag */
const shape = (tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);

/** The photo at a large size, with a handle on each corner and in the middle of each edge. */
class Board {
  #outline;
  #drawing;
  #board = make("div.board");
  /** @type {HTMLButtonElement[]} A corner, the edge after it, the next corner, and so on. */
  #handles = [];
  #chosen = 0;
  #state = make("p", { role: "status" });
  #remover = button("Remove the corner", () => this.#removeCorner());
  #undo = button("Undo", () => this.#change(this.#outline.history.pop() ?? null, true));
  #reset = button("Back to automatic", () => this.#change(null));

  /** @param {Outline} outline */
  constructor(outline) {
    const { view, path } = outline;
    this.#outline = outline;
    this.#drawing = new Drawing(view.size);
    this.#board.style.setProperty("--aspect", `${view.size[0] / view.size[1]}`);
    this.#board.append(picture(`v1/views/${path}`, view.digest), this.#drawing.element);
  }

  /** @param {HTMLElement} parent */
  showIn(parent) {
    const help =
      "Drag a corner, or move it with the arrow keys. A + adds a corner, and Delete removes one.";
    const box = button("Make it a rectangle", () => this.#change(boxAround(this.#outline.corners)));
    const panel = make(
      "div.outlining",
      { role: "group", ariaLabel: `Corners in ${this.#outline.view.name}` },
      this.#board,
      this.#state,
      make("p.advice", {}, help),
      make("div.actions", {}, this.#remover, box, this.#undo, this.#reset),
    );
    fill(parent, panel);
    this.#draw();
    this.#focus();
    panel.scrollIntoView({ block: "nearest" });
  }

  /** @param {Corners | null} corners @param {boolean} [isNoStep] for Undo */
  #change(corners, isNoStep = false) {
    if (!isNoStep) this.#outline.history.push(this.#outline.byHand);
    this.#outline.byHand = corners;
    this.#draw();
    this.#focus();
  }

  /** @param {number[]} point @param {boolean} isNoStep */
  #moveCorner(point, isNoStep) {
    const { corners, view } = this.#outline;
    const within = point.map((at, axis) => Math.min(Math.max(at, 0), view.size[axis]));
    this.#change(corners.with(this.#chosen, within), isNoStep);
  }

  /** @param {number} edge */
  #addCorner(edge) {
    const { corners } = this.#outline;
    this.#chosen = edge + 1;
    this.#change(corners.toSpliced(edge + 1, 0, middleOf(corners, edge)));
  }

  #removeCorner() {
    if (!this.#remover.disabled) this.#change(this.#outline.corners.toSpliced(this.#chosen, 1));
  }

  #focus() {
    this.#handles[2 * this.#chosen].focus({ preventScroll: true });
  }

  #draw() {
    const outline = this.#outline;
    const { corners, view, byHand } = outline;
    this.#chosen %= corners.length;
    // The handles stay in place, so that one keeps the pointer while it is dragged.
    for (const spare of this.#handles.splice(2 * corners.length)) spare.remove();
    while (this.#handles.length < 2 * corners.length) this.#addHandles(this.#handles.length / 2);
    corners.forEach((corner, number) => {
      const pair = this.#handles.slice(2 * number, 2 * number + 2);
      [corner, middleOf(corners, number)].forEach(([x, y], which) => {
        pair[which].style.left = `${(100 * x) / view.size[0]}%`;
        pair[which].style.top = `${(100 * y) / view.size[1]}%`;
      });
      pair[0].classList.toggle("chosen", number === this.#chosen);
      pair[1].hidden = corners.length >= MAX_CORNERS;
    });
    for (const drawing of [this.#drawing, outline.small]) drawing.draw(outline);
    this.#remover.disabled = corners.length <= 3;
    this.#undo.disabled = !outline.history.length;
    this.#reset.disabled = !byHand;
    const state = byHand
      ? "Set by hand: searches ignore what lies outside it."
      : "Automatic: searches still use what lies outside it.";
    if (this.#state.textContent !== state) fill(this.#state, state);
  }

  /** @param {number} number */
  #addHandles(number) {
    const corner = make("button.corner", { type: "button", ariaLabel: `Corner ${number + 1}` });
    const ariaLabel = `Add a corner after corner ${number + 1}`;
    const middle = make("button.middle", { type: "button", ariaLabel });
    corner.onfocus = () => {
      this.#chosen = number;
      this.#draw();
    };
    corner.onkeydown = (event) => this.#press(event);
    corner.onpointerdown = (event) =>
      this.#drag(event, () => corner.focus({ preventScroll: true }));
    middle.onpointerdown = (event) => this.#drag(event, () => this.#addCorner(number));
    // A pointer has added its corner by now, so this is for the keyboard and screen readers.
    middle.onclick = (event) => event.detail || this.#addCorner(number);
    this.#handles.push(corner, middle);
    this.#board.append(corner, middle);
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const { corners, view } = this.#outline;
    const arrow = ARROWS[event.key];
    if (arrow) {
      const step = STEP * Math.max(...view.size) * (event.shiftKey ? 10 : 1);
      const to = corners[this.#chosen].map((at, axis) => at + arrow[axis] * step);
      this.#moveCorner(to, event.repeat);
    } else if (event.key === "Delete" || event.key === "Backspace") this.#removeCorner();
    else return;
    event.preventDefault();
  }

  /** @param {PointerEvent} down @param {() => void} choose the corner that it will drag */
  #drag(down, choose) {
    if (down.button || !down.isPrimary) return;
    down.preventDefault(); // or the focus would go to a + in place of its new corner
    const { history, view } = this.#outline;
    const steps = history.length;
    choose();
    const [x, y] = this.#outline.corners[this.#chosen];
    const scale = view.size[0] / this.#board.clientWidth;
    const handle = this.#handles[2 * this.#chosen];
    handle.setPointerCapture(down.pointerId);
    handle.onpointermove = ({ clientX, clientY, pointerId }) => {
      const [right, lower] = [clientX - down.clientX, clientY - down.clientY];
      const hasBegun = history.length > steps;
      // A finger is never quite still, and a tap must only choose the corner.
      if (pointerId !== down.pointerId || (!hasBegun && Math.hypot(right, lower) < 3)) return;
      this.#moveCorner([x + right * scale, y + lower * scale], hasBegun);
    };
    handle.onpointerup = handle.onpointercancel = () => {
      handle.onpointermove = null;
    };
  }
}

/** @param {Corners} corners @param {number} edge */
const middleOf = (corners, edge) =>
  corners[edge].map((at, axis) => (at + corners[(edge + 1) % corners.length][axis]) / 2);

/** @param {Corners} corners */
function boxAround(corners) {
  const [xs, ys] = [0, 1].map((axis) => corners.map((corner) => corner[axis]));
  const [left, right] = [Math.min(...xs), Math.max(...xs)];
  const [top, bottom] = [Math.min(...ys), Math.max(...ys)];
  return [
    [left, top],
    [right, top],
    [right, bottom],
    [left, bottom],
  ];
}
