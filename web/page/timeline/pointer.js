// What the pointer does on the lanes: it drags, zooms with the wheel, and carries the cursor.

/** A pointer that moves fewer pixels than this has clicked. */
const SLACK = 4;

/** @param {import("./view.js").TimelineView} view */
export function followPointer(view) {
  const { lanes, viewport } = view;
  const { element } = lanes;
  /** @param {MouseEvent} event */
  const timeAt = (event) => {
    const share = lanes.shareAt(event);
    return share < 0 ? null : viewport.span.start + share * viewport.length;
  };
  /** @type {{x: number, hasMoved: boolean} | null} */
  let drag = null;

  element.onpointerdown = (event) => {
    const share = lanes.shareAt(event);
    if (event.button !== 0 || share < 0 || share > 1) return;
    drag = { x: event.clientX, hasMoved: false };
    element.setPointerCapture(event.pointerId);
  };
  element.onpointermove = (event) => {
    if (drag && (drag.hasMoved || Math.abs(event.clientX - drag.x) >= SLACK)) {
      const share = (drag.x - event.clientX) / lanes.width;
      drag = { x: event.clientX, hasMoved: true };
      view.change(() => viewport.pan(share));
    }
    view.hover(timeAt(event));
  };
  element.onpointerup = (event) => {
    const time = timeAt(event);
    if (drag && !drag.hasMoved && time !== null) view.pin(time);
    drag = null;
  };
  element.onpointerleave = () => view.hover(null);
  element.onwheel = (event) => {
    const time = timeAt(event);
    // Over the names of the lanes, the wheel scrolls them.
    if (time === null) return;
    event.preventDefault();
    const { deltaX, deltaY, deltaMode } = event;
    const pixels = deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
    if (Math.abs(deltaX) > Math.abs(deltaY))
      view.change(() => viewport.pan((deltaX * pixels) / lanes.width));
    else view.change(() => viewport.zoom(2 ** ((deltaY * pixels) / 200), time));
  };
}
