// The form: the timeline of prompts and the options.

import { $, chips } from "./dom.js";

/** A part of a timeline with no length of its own. The track can then show where each part starts. */
const PART_SECONDS = 3;

export class OrderForm {
  form = $("order");
  #parts = $("parts");
  #limits = {};
  #latest;

  constructor() {
    $("add-part").onclick = () => this.#add().querySelector("textarea").focus();
    this.#parts.addEventListener("focusin", ({ target }) => (this.#latest = target.closest("li")));
    this.#parts.onclick = ({ target }) => {
      const part = target.closest("li");
      if (target.dataset.do === "raise") part.previousElementSibling.before(part);
      else if (target.dataset.do === "remove") part.remove();
      else return;
      this.#label();
      this.focus();
    };
    this.#parts.onkeydown = (event) => {
      if (event.key !== "Enter" || event.isComposing || !event.target.matches("textarea")) return;
      event.preventDefault();
      this.form.requestSubmit();
    };
    this.#add();
  }

  get compares() {
    const { compare } = this.form.elements;
    return compare.checked && !compare.disabled;
  }

  /** The body of a request. */
  read() {
    const { count, seed, guidance, fps, loop, in_place } = this.form.elements;
    const number = (input) => (input.value === "" ? null : Number(input.value));
    const [prompt, ...then] = [...this.#parts.querySelectorAll("textarea")].map((area) => area.value.trim());
    const lengths = [...this.#parts.querySelectorAll("input")].map(number);
    return {
      prompt,
      then,
      seconds: then.length ? lengths.map((seconds) => seconds ?? PART_SECONDS) : lengths[0],
      count: number(count),
      seed: number(seed) ?? Math.floor(Math.random() * 1e6), // chosen here, so that both models get the same
      guidance: number(guidance),
      fps: number(fps),
      loop: loop.checked,
      in_place: in_place.checked,
    };
  }

  /** Shows what the server offers. */
  offer({ models, limits }) {
    const { guidance, fps, compare } = this.form.elements;
    this.#limits = limits;
    guidance.placeholder = models.default.guidance;
    Object.assign(fps, { placeholder: Number(models.default.fps.toFixed(2)), max: limits.fps });
    compare.disabled = !models.challenger;
    $("rival").textContent = models.challenger ? `with the challenger, v${models.challenger.version}` : "no challenger waits";
    this.#label();
  }

  suggest(examples) {
    $("examples").replaceChildren(...chips(examples, (text) => this.#use(this.#current(), text)));
  }

  /** Puts a caption where a prompt stands. */
  replace(prompt, caption) {
    const parts = [...this.#parts.children];
    this.#use(parts.find((part) => part.querySelector("textarea").value.trim() === prompt) ?? this.#current(), caption);
  }

  focus() {
    this.#current().querySelector("textarea").focus();
  }

  #current() {
    return this.#latest?.isConnected ? this.#latest : this.#parts.lastElementChild;
  }

  #use(part, text) {
    part.querySelector("textarea").value = text;
    this.form.requestSubmit();
  }

  #add() {
    this.#parts.append($("part").content.cloneNode(true));
    this.#label();
    return this.#parts.lastElementChild;
  }

  #label() {
    const parts = [...this.#parts.children];
    parts.forEach((part, index) => {
      const area = part.querySelector("textarea");
      area.placeholder = index ? "then…" : "Describe a motion…";
      area.ariaLabel = index ? `Prompt ${index + 1}` : "Prompt";
      part.querySelector("input").placeholder = parts.length > 1 ? PART_SECONDS : "auto";
    });
    $("add-part").disabled = parts.length >= this.#limits.parts;
  }
}
