// What keeps a page from being read or used. Each check gives a list of faults.
window.inspection = (() => {
  const CONTROLS = "a[href], button, input, select, textarea, summary";
  const ICON = ".material-symbols-outlined";
  const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const style = getComputedStyle;
  const shown = (element) => {
    const box = element.getBoundingClientRect();
    return box.width > 1 && box.height > 1 && element.checkVisibility({ visibilityProperty: true });
  };
  const all = (selector) => [...document.querySelectorAll(selector)].filter(shown);
  const fault = (what, element) => {
    const words = element.innerText?.trim().slice(0, 50) || element.name || element.id;
    return `${what}: <${element.localName}> ${words || element.className}`;
  };
  const hasText = (element) => [...element.childNodes].some((n) => n.nodeType === 3 && n.data.trim());

  function overflows() {
    const width = document.documentElement.clientWidth;
    const faults = document.documentElement.scrollWidth > width ? ["the page scrolls sideways"] : [];
    for (const element of all("body *:not(option)")) {
      const box = element.getBoundingClientRect(), css = style(element);
      if (box.left < -1 || box.right > width + 1) faults.push(fault("off the page", element));
      if (element.matches("input, select, textarea")) {
        canvas.font = css.font;
        const words = element.selectedOptions?.[0]?.text ?? element.placeholder ?? "";
        const room = element.clientWidth - parseFloat(css.paddingLeft) - parseFloat(css.paddingRight);
        if (canvas.measureText(words).width > room + 1) faults.push(fault(`“${words}” is cut`, element));
      } else if (css.overflow !== "visible" || element.closest("main")) {
        const isTall = css.overflowY === "hidden" && element.scrollHeight > element.clientHeight + 1;
        const isWide = element.scrollWidth > element.clientWidth + 1 && css.display !== "inline";
        if (isTall || isWide) faults.push(fault("cut off", element));
      }
    }
    return faults;
  }

  function spoken(node) {
    if (node.nodeType === 3) return node.data;
    return node.ariaHidden === "true" ? "" : node.alt ?? [...node.childNodes].map(spoken).join("");
  }

  function names() {
    const name = (control) => {
      const own = control.matches("input, select, textarea") ? [...control.labels] : [control];
      return control.ariaLabel || own.map(spoken).join("").trim() || control.title;
    };
    const isLoneIcon = (icon) => !icon.closest("[aria-hidden=true]");
    return [
      ...all(`${CONTROLS}, img, [role=img]`).filter((c) => !name(c)).map((c) => fault("no name", c)),
      ...all(ICON).filter(isLoneIcon).map((icon) => fault("an icon is read out", icon)),
      ...(all("h1").length === 1 ? [] : ["the page needs one heading"]),
    ];
  }

  // The canvas reads any notation of a colour, and blends those that are translucent.
  const luminances = new Map();
  function luminance(layers) {
    if (!luminances.has(`${layers}`)) {
      for (canvas.fillStyle of ["white", ...layers]) canvas.fillRect(0, 0, 1, 1);
      const linear = (n) => (n <= 10 ? n / 3294.6 : ((n / 255 + 0.055) / 1.055) ** 2.4);
      const [red, green, blue] = [...canvas.getImageData(0, 0, 1, 1).data].map(linear);
      luminances.set(`${layers}`, 0.2126 * red + 0.7152 * green + 0.0722 * blue);
    }
    return luminances.get(`${layers}`);
  }

  // WCAG's level AA for text of ordinary size.
  function contrasts() {
    const behind = (e) => (e ? [...behind(e.parentElement), style(e).backgroundColor] : []);
    const texts = [
      ...all(`body *:not(${ICON})`).filter(hasText).map((e) => [e, style(e).color]),
      ...all("input, select, textarea").map((e) => [e, style(e).color]),
      ...all("[placeholder]").map((e) => [e, style(e, "::placeholder").color]),
    ];
    return texts.flatMap(([element, colour]) => {
      const pair = [luminance(behind(element)), luminance([...behind(element), colour])];
      const ratio = (Math.max(...pair) + 0.05) / (Math.min(...pair) + 0.05);
      return ratio < 4.5 ? [fault(`contrast of ${ratio.toFixed(1)}`, element)] : [];
    });
  }

  // Of each control that Tab has left: whether it showed that it had the focus.
  const visited = new Map();
  document.addEventListener("keydown", () => {
    const control = document.activeElement, css = style(control);
    const isOutlined = css.outlineStyle !== "none" && parseFloat(css.outlineWidth) >= 1;
    const isOnScreen = control.getBoundingClientRect().bottom > 0;
    visited.set(control, visited.get(control) || (isOutlined && isOnScreen));
  }, true);
  const stops = () => all(CONTROLS).filter((control) => !control.disabled);

  return {
    looks() {
      const still = "* { transition: none !important }";
      document.head.append(Object.assign(document.createElement("style"), { textContent: still }));
      const faults = [...overflows(), ...names(), ...contrasts()];
      if (!document.documentElement.classList.contains("dark")) return faults;
      document.documentElement.classList.remove("dark");
      faults.push(...contrasts().map((each) => `in light mode, ${each}`));
      document.documentElement.classList.add("dark");
      return faults;
    },
    // Goes to the top, and gives how many presses of Tab pass every control.
    startTabbing() {
      // A press takes time, and rows with the same markup are reached in the same way.
      const shapes = new Set();
      for (const row of all("main tbody tr, .po-timeline li")) {
        const shape = row.innerHTML.replace(/>[^<]*| (href|datetime|value|data-label)="[^"]*"/g, "");
        if (shapes.has(shape)) row.remove();
        shapes.add(shape);
      }
      document.body.tabIndex = -1;
      document.body.focus();
      const parts = { date: 4, "datetime-local": 7 };
      return stops().reduce((sum, control) => sum + (parts[control.type] ?? 1), 1);
    },
    keyboard() {
      // The arrow keys move within a group of radio buttons.
      const isPassed = (control) => [...visited.keys()].some((other) => (
        other === control || (control.type === "radio" && other.name === control.name)
      ));
      const needsMouse = (e) => e.hasAttribute("x-on:click") && !e.matches(CONTROLS);
      return [
        ...stops().filter((control) => !isPassed(control)).map((c) => fault("Tab misses it", c)),
        ...stops().filter((c) => visited.get(c) === false).map((c) => fault("its focus is unseen", c)),
        ...all("body *").filter(needsMouse).map((e) => fault("only a mouse works it", e)),
      ];
    },
  };
})();
