export class Crash extends Error {}

/** Counts the steps of a process down to its death, after which it can do nothing more. */
export class Fuse {
  left = Number.POSITIVE_INFINITY;

  get isBlown() {
    return this.left < 0;
  }

  /** The heavier a step, the likelier a death just before it. */
  step(weight = 1) {
    this.left -= weight;
    if (this.isBlown) throw new Crash();
  }

  /** The same methods, with a chance to die before each. */
  wire(target, names, weight = 1) {
    const wired =
      (method) =>
      (...args) => {
        this.step(weight);
        return method.apply(target, args);
      };
    return Object.fromEntries(names.map((name) => [name, wired(target[name])]));
  }
}
