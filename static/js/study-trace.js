// One trial's samples and its clock. The clock stands still while the page is hidden.

const SHORTEST_STEP_MS = 16;

export class Trace {
  #longestMs;
  #runningSince = null;
  #bankedMs = 0;
  samples = [];

  /** It goes on from `kept`, if the trial was begun before. */
  constructor(longestMs, kept) {
    this.#longestMs = longestMs;
    if (!kept) return;
    [this.#bankedMs, this.samples] = [kept.duration_ms, kept.samples];
    this.pause(); // A browser that crashed has left the bubble open.
  }

  get elapsedMs() {
    const running = this.#runningSince === null ? 0 : performance.now() - this.#runningSince;
    return Math.min(Math.round(this.#bankedMs + running), this.#longestMs);
  }

  run() {
    this.#runningSince ??= performance.now();
  }

  pause() {
    this.#bankedMs = this.elapsedMs;
    this.#runningSince = null;
    const last = this.samples.at(-1);
    if (last && last[1] !== null) this.add(null, last[3]);
  }

  add(point, device) {
    // Rounding down keeps a point at the far edge on the image.
    const position = point ? [point.x, point.y].map((value) => Math.floor(value * 100) / 100) : [null, null];
    const last = this.samples.at(-1);
    if (!point && (!last || last[1] === null)) return;
    // A fast mouse reports every millisecond. The newest place wins, since it may be where it stops.
    const isTooSoon = point && last && last[1] !== null && this.elapsedMs - last[0] < SHORTEST_STEP_MS;
    if (isTooSoon) last.splice(1, 3, ...position, device);
    else this.samples.push([this.elapsedMs, ...position, device]);
  }
}
