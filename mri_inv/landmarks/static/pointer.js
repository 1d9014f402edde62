// The mouse, pen or finger on the picture: a click places a point, and a drag moves it.

const SLOP = 3; // screen pixels that a click may slip

const $ = (id) => document.getElementById(id);

let press = null;

export const isPressed = () => press !== null;
export const release = () => (press = null);

// `choose(landmark)` is told whose ring was pressed, if any, and answers with the point to place,
// or with nothing if all five can only be dragged. `moveBy(dx, dy, options)` moves the selection.
export function listen({ choose, moveBy }) {
  const position = ({ clientX, clientY }) => {
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform($("points").getScreenCTM().inverse());
    const { width, height } = $("points").viewBox.baseVal;
    const inside = (value, side) => Math.min(Math.max(value, -0.5), side - 0.5);
    return { x: inside(x, width), y: inside(y, height) };
  };
  const move = (from, to) => {
    if (moveBy(to.x - from.x, to.y - from.y, { continues: press.moved })) press.moved = true;
    press.at = to;
  };

  $("stage").addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    const rings = document.elementsFromPoint(event.clientX, event.clientY).flatMap((node) => node.closest("#points g") ?? []);
    const ring = rings.find((each) => each.matches(".selected")) ?? rings[0];
    const point = choose(ring?.dataset.landmark);
    // Within a ring, only what follows tells a click from the start of a drag.
    press = { start: event, at: position(event), moved: false, clicked: ring && point };
    $("stage").setPointerCapture(event.pointerId);
    if (point && !ring) move(point, press.at);
  });

  $("stage").addEventListener("pointermove", (event) => {
    if (!press) return;
    const slip = Math.hypot(event.clientX - press.start.clientX, event.clientY - press.start.clientY);
    if (!press.moved && slip < SLOP) return;
    press.clicked = null;
    move(press.at, position(event));
  });

  $("stage").addEventListener("pointerup", () => press?.clicked && move(press.clicked, press.at));
  $("stage").addEventListener("lostpointercapture", release);
}
