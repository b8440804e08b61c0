// The server refuses a repeat too, but the browser would then show the refusal instead of the result.
document.addEventListener("submit", (event) => {
  const button = event.target.querySelector(".bp-confirm [type=submit]");
  if (button) {
    button.disabled = true;
    // A download leaves the page where it is.
    setTimeout(() => (button.disabled = false), 10000);
  }
});

// Unfold would write the file's name into the nearest text box, which it takes for part of its own widget.
document.addEventListener("change", (event) => event.target.type === "file" && event.stopPropagation(), true);

// Unfold shows the page too late for the browser's own autofocus.
addEventListener("load", () => document.querySelector("[autofocus]")?.focus());
