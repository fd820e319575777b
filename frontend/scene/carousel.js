/** @import { Panel } from "./panel.js" */
import { createElement } from "../dom/elements.js";

export const COMPACT_WIDTH_PX = 620; // in a narrower player, the panels do not fit side by side

const MAIN_PANEL_NAMES = ["landscape", "curves", "surface", "map", "repeats", "tries", "fresh", "objectives"];
const PANEL_PAIRS = [
  ["pinned", "landscape"],
  ["surface", "rival"],
  ["surface", "backprop"],
  ["objectives", "design"],
  ["decision", "objectives"],
]; // two runs, or two linked views of one run, shown side by side

/**
 * The compact layout: panels are cards that scroll horizontally, with the main plot first, and verdicts stay visible.
 * On a large screen its containers have `display: contents`, and do not affect the grid.
 */
export class Carousel {
  /** @param {HTMLElement} gridElement */
  constructor(gridElement) {
    this.gridElement = gridElement;
    const container = createElement("div", "dt-carousel", gridElement);
    this.track = createElement("div", "dt-carousel-track", container);
    this.dots = createElement("div", "dt-carousel-dots", container);
    this.summary = createElement("div", "dt-summary", gridElement);
    this.track.onscroll = () => this.updateDots();
    this.track.onclick = ({ target }) => this.scrollToCard(/** @type {Element} */ (target).closest(".dt-panel"));
    new ResizeObserver(() => this.updateDots()).observe(this.track);
  }

  /** @param {Panel[]} panels */
  setPanels(panels) {
    const findPanel = (name) => panels.find((panel) => panel.name === name);
    const pair = PANEL_PAIRS.find((names) => names.every(findPanel))?.map(findPanel);
    const leadingPanels = pair ?? panels.filter(({ name }) => MAIN_PANEL_NAMES.includes(name)).slice(0, 1);
    const summaryPanels = panels.filter(({ kind }) => kind === "verdict" || kind === "headline");
    const otherPanels = panels.filter((panel) => !leadingPanels.includes(panel) && !summaryPanels.includes(panel));
    const cards = [...leadingPanels, ...otherPanels];
    this.mainPanel = cards[0];
    this.track.replaceChildren(...cards.map(({ root }) => root));
    this.summary.replaceChildren(...summaryPanels.map(({ root }) => root));
    this.gridElement.classList.toggle("dt-paired", Boolean(pair));
    this.track.scrollLeft = 0;
    this.updateDots();
  }

  /** Centre a partly visible card. This replaces swiping for mouse users. */
  scrollToCard(card) {
    if (!card) return;
    const [cardRect, trackRect] = [card, this.track].map((element) => element.getBoundingClientRect());
    if (trackRect.width && (cardRect.left < trackRect.left - 1 || cardRect.right > trackRect.right + 1))
      this.track.scrollBy({
        left: cardRect.left - trackRect.left - (trackRect.width - cardRect.width) / 2,
        behavior: "smooth",
      });
  }

  /** Show one dot per viewport width of cards. */
  updateDots() {
    const { scrollLeft, scrollWidth, clientWidth } = this.track;
    const dotCount = clientWidth ? Math.ceil((scrollWidth - 1) / clientWidth) : 0;
    const currentIndex = Math.round(((dotCount - 1) * scrollLeft) / Math.max(1, scrollWidth - clientWidth));
    this.dots.replaceChildren(
      ...Array.from({ length: dotCount }, (_, k) => createElement("i", k === currentIndex && "dt-current")),
    );
  }
}
