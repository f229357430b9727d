// Runs inside the page, and tells the extension which button was pressed.

declare function acquireVsCodeApi(): { postMessage(message: unknown): void };

const editorApi = acquireVsCodeApi();

document.addEventListener("click", ({ target }) => {
  if (target instanceof HTMLButtonElement) {
    editorApi.postMessage({ copy: target.dataset.copy, open: target.dataset.open });
  }
});
