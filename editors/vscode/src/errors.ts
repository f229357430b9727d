// How a failure reaches the user.

import * as vscode from "vscode";

/** A failure with a message for the user. `code` is the command's own, or one of the extension's. */
export class Failure extends Error {
  constructor(
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

/** Returns text that a notification shows as it is. VS Code would make a link of `[a](command:b)`. */
export function plain(text: string): string {
  return text.replaceAll("](", "] (");
}

/** Shows an error, with a button for the next step if there is one. A cancelled call shows nothing. */
export async function showError(error: unknown): Promise<void> {
  if (error instanceof vscode.CancellationError) {
    return;
  }
  const message = plain(error instanceof Error ? error.message : String(error));
  const code = error instanceof Failure ? error.code : "";
  if (code === "model-key-missing" || code === "model-key-refused") {
    if (await vscode.window.showErrorMessage(message, "Set API Key")) {
      await vscode.commands.executeCommand("contextos.setApiKey");
    }
  } else if (code === "no-program") {
    if (await vscode.window.showErrorMessage(message, "Open Settings")) {
      await vscode.commands.executeCommand("workbench.action.openSettings", "contextos.program");
    }
  } else {
    await vscode.window.showErrorMessage(message);
  }
}
