// The 3D view: a pane for each motion, all drawn on one canvas and seen from one orbit.

import * as THREE from "three";
import { OrbitControls } from "three/addons/controls/OrbitControls.js";
import { element } from "./dom.js";
import { FilmSet } from "./set.js";

export class Viewer {
  #renderer;
  #grid;
  #panes = [];
  #groups = 1;
  #seconds = 0;
  #frame;
  /** Orbits the origin, in figure sizes. Each pane's camera stands that way from its own figure. */
  #orbit = new THREE.PerspectiveCamera();
  #controls;
  #camera = new THREE.PerspectiveCamera(32);

  /** Throws where the browser has no WebGL. */
  constructor(canvas, grid) {
    this.#grid = grid;
    this.#renderer = new THREE.WebGLRenderer({ canvas, antialias: true, alpha: true });
    this.#renderer.shadowMap.enabled = true;
    this.#orbit.position.setFromSphericalCoords(2.8, 1.36, 0.7);
    this.#controls = Object.assign(new OrbitControls(this.#orbit, grid), {
      enablePan: false, minDistance: 0.8, maxDistance: 12, minPolarAngle: 0.05, maxPolarAngle: Math.PI / 2 + 0.03,
    });
    this.#controls.addEventListener("change", () => this.#redraw());
    canvas.addEventListener("webglcontextrestored", () => this.#redraw());
    new ResizeObserver(() => this.#arrange()).observe(grid);
    this.show([{ set: new FilmSet(), node: element("div", { className: "pane" }) }]);
  }

  /** `panes` are `{set, node}`. With two `groups` they alternate between two models, and pairs stay side by side. */
  show(panes, groups = 1) {
    for (const { set } of this.#panes) set.dispose();
    this.#panes = panes;
    this.#groups = groups;
    this.#grid.replaceChildren(...panes.map(({ node }) => node));
    this.#arrange();
  }

  seek(seconds) {
    this.#seconds = seconds;
    this.#redraw();
  }

  /** Radians round and down, and a factor of the distance. */
  turn(round, down, factor = 1) {
    const { radius, phi, theta } = new THREE.Spherical().setFromVector3(this.#orbit.position);
    this.#orbit.position.setFromSphericalCoords(radius * factor, Math.max(phi + down, 0.01), theta + round);
    this.#controls.update();
  }

  /** Takes the number of columns that shows the figures largest. */
  #arrange() {
    const { clientWidth: width, clientHeight: height } = this.#grid, count = this.#panes.length;
    const size = (columns) => Math.min((1.5 * width) / columns, height / (count / columns));
    const choices = Array.from({ length: count }, (_, index) => index + 1);
    const even = choices.filter((columns) => count % columns === 0 && columns % this.#groups === 0);
    this.#grid.style.gridTemplateColumns = `repeat(${even.sort((a, b) => size(b) - size(a))[0]}, minmax(0, 1fr))`;
    this.#renderer.setDrawingBufferSize(width, height, Math.min(devicePixelRatio, 2));
    this.#draw();
  }

  #redraw() {
    this.#frame ??= requestAnimationFrame(() => {
      this.#frame = undefined;
      this.#draw();
    });
  }

  #draw() {
    const renderer = this.#renderer, camera = this.#camera, whole = this.#grid.getBoundingClientRect();
    renderer.setScissorTest(false);
    renderer.setClearColor(0, 0);
    renderer.clear();
    renderer.setScissorTest(true);
    for (const { set, node } of this.#panes) {
      const { left, bottom, width, height } = node.getBoundingClientRect();
      const area = [left - whole.left, whole.bottom - bottom, width, height];
      const aspect = width / height, scale = set.size * Math.max(1, 0.62 / aspect); // a slim pane stands further back
      const distance = this.#orbit.position.length() * scale;
      set.seek(this.#seconds);
      Object.assign(set.scene.fog, { near: distance, far: distance + 6 * scale });
      Object.assign(camera, { aspect, near: distance / 20, far: distance + 8 * scale }).updateProjectionMatrix();
      camera.position.copy(set.focus).addScaledVector(this.#orbit.position, scale);
      camera.lookAt(set.focus);
      renderer.setViewport(...area);
      renderer.setScissor(...area);
      renderer.render(set.scene, camera);
    }
  }
}
