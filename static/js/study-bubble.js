// Turns a pointer, a finger or the keys into the place of the bubble, in image pixels.

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const DEVICES = ["mouse", "touch", "pen"];

/** Calls `onBubble(point, device)` at each change. The point is null when the bubble closes. */
export function watchBubble(stage, onBubble) {
  const [width, height] = [Number(stage.dataset.width), Number(stage.dataset.height)];
  const follows = stage.dataset.mode === "move";
  const radius = (getComputedStyle(stage).getPropertyValue("--bubble") / 100) * Math.max(width, height);
  let cursor = { x: width / 2, y: height / 2 };
  let device = "mouse";
  let hover = null;

  function place(name, { x, y }) {
    stage.style.setProperty(`--${name}-x`, `${(100 * x) / width}%`);
    stage.style.setProperty(`--${name}-y`, `${(100 * y) / height}%`);
  }

  function show(point) {
    if (!point && !stage.classList.contains("open")) return;
    stage.classList.toggle("open", Boolean(point));
    if (point) place("bubble", (cursor = point));
    onBubble(point, device);
  }

  // Measured at every event, as zoom, scroll and resize all move the photo.
  function inImage({ clientX, clientY }) {
    const box = stage.getBoundingClientRect();
    const x = ((clientX - box.left) / box.width) * width;
    const y = ((clientY - box.top) / box.height) * height;
    return x >= 0 && x < width && y >= 0 && y < height ? { x, y } : null;
  }

  function notePointer({ pointerType }) {
    device = DEVICES.includes(pointerType) ? pointerType : "mouse";
    stage.classList.remove("keyed");
  }

  function follow(event) {
    if (!event.isPrimary) return;
    notePointer(event);
    hover = device === "touch" ? null : event;
    show(inImage(event));
  }

  function close() {
    hover = null;
    show(null);
  }

  if (follows) {
    stage.addEventListener("pointerdown", follow);
    stage.addEventListener("pointermove", follow);
    // A finger hides the bubble, so it stays open when the finger lifts.
    stage.addEventListener("pointerleave", () => hover && close());
    addEventListener("scroll", () => hover && show(inImage(hover)));
    // After a zoom or resize, the page cannot know where the pointer is until it moves.
    addEventListener("resize", () => hover && close());
  } else {
    // A click tells a tap from a scroll, but only the press has fractions of a pixel.
    let pressed = null;
    stage.addEventListener("pointerdown", (event) => {
      notePointer(event);
      pressed = inImage(event);
    });
    stage.addEventListener("click", () => pressed && show(pressed));
  }
  document.addEventListener("visibilitychange", close);

  stage.addEventListener("keydown", (event) => {
    const arrow = ARROWS[event.key];
    if (!(arrow || [" ", "Enter"].includes(event.key)) || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    [device, hover] = ["keyboard", null];
    if (arrow) {
      const step = radius * (event.shiftKey ? 2 : 0.6);
      const within = (value, limit) => Math.min(Math.max(value, 0), limit - 1);
      cursor = { x: within(cursor.x + arrow[0] * step, width), y: within(cursor.y + arrow[1] * step, height) };
    }
    place("cursor", cursor);
    stage.classList.toggle("keyed", !follows);
    if (follows || !(arrow || event.repeat)) show(cursor);
  });
}
