// The label that tells more about a shape: under the mouse, after a tap, or on keyboard focus.

const tooltip = html("div.tooltip", { hidden: "", role: "status" });
const hideTooltip = () => (tooltip.hidden = true);

/** A `pinned` label can be reached, as it may have a link in it. */
function showTooltip(shape, content, { x, y }, pinned = false) {
  tooltip.hidden = false;
  tooltip.classList.toggle("pinned", pinned);
  (shape.closest("dialog") ?? document.body).append(fill(tooltip, content));
  const { width, height } = tooltip.getBoundingClientRect();
  const below = y + 16 + height < innerHeight;
  tooltip.style.left = `${Math.max(4, Math.min(x + 14, innerWidth - width - 20))}px`;
  tooltip.style.top = `${Math.max(4, below ? y + 16 : y - height - 12)}px`;
}

function middleOf(shape) {
  const { x, y, width, height } = shape.getBoundingClientRect();
  return { x: x + width / 2, y: y + height / 2 };
}

/** Whether a finger or a pen made the latest click. Not every browser says so in the click. */
let wasTapped = false;
const isMouse = (event) => event.pointerType === "mouse";

/** Attributes that show `content(point, pinned)` for a shape. The point is in the window. */
function inspectable(content) {
  const show = ({ currentTarget }, point, pinned) =>
    showTooltip(currentTarget, content(point, pinned), point, pinned);
  return {
    onpointermove: (event) => isMouse(event) && show(event, event, false),
    onpointerleave: (event) => isMouse(event) && hideTooltip(),
    onclick: (event) => show(event, event, wasTapped),
    onfocusin: (event) => event.target.matches(":focus-visible") && show(event, middleOf(event.target), false),
  };
}

addEventListener("pointerdown", (event) => {
  wasTapped = !isMouse(event);
  if (!tooltip.contains(event.target)) hideTooltip();
});
addEventListener("keydown", (event) => {
  wasTapped = false;
  if (["Tab", "Escape"].includes(event.key)) hideTooltip();
});
addEventListener("touchmove", hideTooltip);
