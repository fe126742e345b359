// The clock that all panes share: play, pause, scrub, and the timeline's parts along the track.

import { $, element } from "./dom.js";

export class Transport {
  #seek;
  #seconds = 0;
  #frames = 1;
  #fps = 30;
  /** The pending animation frame, while it plays. */
  #tick;

  constructor(seek) {
    this.#seek = seek;
    $("play").onclick = () => this.toggle();
    $("scrub").oninput = ({ target }) => this.#stopAt(target.valueAsNumber);
  }

  /** The track is as long as the longest motion; shorter ones hold their last pose. */
  load(order, motions) {
    const longest = motions.reduce((a, b) => (b.frames / b.fps > a.frames / a.fps ? b : a));
    this.#frames = longest.frames;
    this.#fps = longest.fps;
    const spans = [order.prompt, ...order.then].map((prompt) => element("li", {}, prompt));
    if (order.then.length) spans.forEach((span, index) => (span.style.flexGrow = 100 * order.seconds[index]));
    $("spans").replaceChildren(...spans);
    $("scrub").max = this.#frames - 1;
    $("transport").disabled = false;
    this.#stopAt(0);
    if (!matchMedia("(prefers-reduced-motion: reduce)").matches) this.toggle();
  }

  toggle() {
    if (this.#tick) return this.step(0);
    const start = performance.now() - 1000 * this.#seconds;
    const advance = () => {
      this.#tick = requestAnimationFrame(advance);
      this.#show(((performance.now() - start) / 1000) % (this.#frames / this.#fps));
    };
    $("play").ariaLabel = "Pause";
    advance();
  }

  step(frames) {
    this.#stopAt(($("scrub").valueAsNumber + frames + this.#frames) % this.#frames);
  }

  #stopAt(frame) {
    cancelAnimationFrame(this.#tick);
    this.#tick = undefined;
    $("play").ariaLabel = "Play";
    this.#show(frame / this.#fps);
  }

  #show(seconds) {
    this.#seconds = seconds;
    $("scrub").value = Math.floor(seconds * this.#fps + 1e-6);
    $("clock").textContent = `${seconds.toFixed(2)} / ${(this.#frames / this.#fps).toFixed(2)} s`;
    this.#seek(seconds);
  }
}
