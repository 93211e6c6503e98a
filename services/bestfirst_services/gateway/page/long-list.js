// A list under a heading that may grow to thousands of rows, of which a page at a time is drawn.

import { fill, make } from "./dom.js";

const PAGE = 50;

export class LongList {
  /** @type {(() => HTMLElement)[]} */
  #items = [];
  #room = PAGE;
  #list = make("ul.rows");
  #count = make("span.badge");
  #more = make("button", {}, "Show more");

  constructor(title = "", open = false, advice = "") {
    const summary = make("summary", {}, title, " ", this.#count);
    const hint = advice && make("p.advice", {}, advice);
    this.element = make(
      "details.card",
      { open, hidden: true },
      summary,
      hint,
      this.#list,
      this.#more,
    );
    this.#more.onclick = () => {
      this.#room += 4 * PAGE;
      this.#draw();
    };
  }

  /** @type {(items: (() => HTMLElement)[], total?: number) => void} */
  add(items, total) {
    this.#items.push(...items);
    fill(this.#count, (total ?? this.#items.length).toLocaleString("en"));
    this.#draw();
  }

  #draw() {
    const drawn = this.#list.children.length;
    this.#list.append(...this.#items.slice(drawn, this.#room).map((draw) => draw()));
    this.element.hidden = !this.#items.length;
    this.#more.hidden = this.#items.length <= this.#room;
  }
}
