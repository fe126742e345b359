// What one pane shows: a floor, lights, and a figure with its path. Metres, Y up.

import * as THREE from "three";
import { MeshoptDecoder } from "three/addons/libs/meshopt_decoder.module.js";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";

const BACKDROP = "#1c212b";
/** Samples of the path in a second, and how many either side the camera averages, so that it does not bob. */
const PATH_RATE = 10, STEADY = 5;
/** Of the floor, in squares. */
const FLOOR = 400;

const median = (values) => values.sort((a, b) => a - b)[values.length >> 1];

function floor() {
  const canvas = Object.assign(document.createElement("canvas"), { width: 128, height: 128 });
  const pen = canvas.getContext("2d");
  pen.fillStyle = "#4b5468";
  pen.fillRect(0, 0, 128, 128);
  pen.fillStyle = "#363e4e";
  pen.fillRect(1, 1, 126, 126);
  const map = new THREE.CanvasTexture(canvas);
  Object.assign(map, { colorSpace: THREE.SRGBColorSpace, wrapS: THREE.RepeatWrapping, wrapT: THREE.RepeatWrapping, anisotropy: 8 });
  map.repeat.setScalar(FLOOR);
  const plane = new THREE.PlaneGeometry(FLOOR, FLOOR, 20, 20).rotateX(-Math.PI / 2);
  return Object.assign(new THREE.Mesh(plane, new THREE.MeshLambertMaterial({ map })), { receiveShadow: true });
}

export class FilmSet {
  scene = Object.assign(new THREE.Scene(), { background: new THREE.Color(BACKDROP), fog: new THREE.Fog(BACKDROP) });
  /** The figure's largest extent. The camera's distance is measured in it, so a mouse and a giant both fit. */
  size = 1.8;
  /** Where the camera looks. */
  focus = new THREE.Vector3(0, 0.9, 0);
  #floor = floor();
  #sun = Object.assign(new THREE.DirectionalLight("#fff4e6", 2.6), { castShadow: true });
  #path = [new THREE.Vector3()];
  #mixer;
  #action;

  /** The figure in a GLB, playing its last clip: a character's own clips come before the generated one. */
  static async of(file) {
    const loader = new GLTFLoader().setMeshoptDecoder(MeshoptDecoder);
    const { scene, animations } = await loader.parseAsync(await file.arrayBuffer(), "");
    return new FilmSet(scene, animations.at(-1));
  }

  constructor(figure, clip) {
    this.scene.add(this.#floor, this.#sun, this.#sun.target, new THREE.HemisphereLight("#dfe8ff", "#59607a", 1.5));
    if (figure) this.#cast(figure, clip);
    const reach = 1.4 * this.size;
    this.#floor.scale.setScalar(0.5 * 10 ** Math.round(Math.log10(this.size / 1.2))); // half a metre, for a person
    this.#sun.shadow.mapSize.setScalar(1024);
    Object.assign(this.#sun.shadow, { radius: 3, normalBias: 0.01 * this.size });
    Object.assign(this.#sun.shadow.camera, { left: -reach, right: reach, bottom: -reach, top: reach, near: 0, far: 6 * reach });
  }

  /** Poses the figure at a time, and follows it. */
  seek(seconds) {
    if (this.#action) this.#pose(seconds);
    const last = this.#path.length - 1, place = Math.min(seconds * PATH_RATE, last), before = Math.floor(place);
    const ground = this.#path[before].clone().lerp(this.#path[Math.min(before + 1, last)], place - before);
    this.focus.set(ground.x, this.focus.y, ground.z);
    this.#sun.target.position.copy(ground);
    this.#sun.position.set(0.7, 2.6, 1.5).multiplyScalar(this.size).add(ground);
  }

  dispose() {
    this.scene.traverse((node) => {
      const materials = [node.material ?? []].flat();
      const textures = materials.flatMap(Object.values).filter((value) => value?.isTexture);
      for (const held of [node.geometry, node.skeleton, node.shadow, ...materials, ...textures]) held?.dispose();
    });
  }

  #pose(seconds) {
    this.#action.time = Math.min(seconds, this.#action.getClip().duration);
    this.#mixer.update(0);
  }

  #cast(figure, clip) {
    const bones = [];
    figure.traverse((node) => {
      if (node.isBone) bones.push(node);
      if (node.isLight) node.visible = false;
      // Metal only mirrors its surroundings, and here there are none: it would be black.
      for (const material of [node.material ?? []].flat()) material.metalness &&= Math.min(material.metalness, 0.3);
      // A skinned mesh's bounds stay where it started.
      if (node.isMesh) Object.assign(node, { castShadow: true, frustumCulled: false });
    });
    this.scene.add(figure);
    this.#mixer = new THREE.AnimationMixer(figure);
    this.#action = this.#mixer.clipAction(clip).play();

    // The median of the joints: in many rigs the root, and helpers with it, stay at the origin.
    const track = Array.from({ length: Math.ceil(clip.duration * PATH_RATE) + 1 }, (_, index) => {
      this.#pose(index / PATH_RATE);
      const places = (bones.length ? bones : [figure]).map((bone) => bone.getWorldPosition(new THREE.Vector3()));
      return new THREE.Vector3(median(places.map(({ x }) => x)), 0, median(places.map(({ z }) => z)));
    });
    this.#path = track.map((_, index) => {
      const reach = Math.min(STEADY, index, track.length - 1 - index), near = track.slice(index - reach, index + reach + 1);
      return near.reduce((sum, place) => sum.add(place), new THREE.Vector3()).divideScalar(near.length);
    });

    this.#pose(0);
    figure.updateMatrixWorld(true);
    const box = new THREE.Box3().setFromObject(figure, true), extent = box.getSize(new THREE.Vector3());
    if (!box.isEmpty()) this.size = Math.max(box.max.y, extent.z, extent.x);
    this.focus.y = Math.max(0.53 * box.max.y, 0.2 * this.size);
    const line = new THREE.Line(new THREE.BufferGeometry().setFromPoints(this.#path), new THREE.LineBasicMaterial({ color: "#5fd0b8" }));
    line.position.y = 0.004 * this.size;
    this.scene.add(line);
  }
}
