// Turns what the user has open, and their settings, into a call of `vault code context`.

import * as path from "node:path";
import * as vscode from "vscode";
import { Failure } from "./errors";
import { vaultAround } from "./findings";
import { call } from "./program";

/** A symbol, or a range of lines if `symbol` is empty, that was considered for the context. */
export interface SymbolRow {
  path: string;
  line: number;
  end: number;
  symbol: string;
  category: string;
  tokens: number;
  included: boolean;
  reason: string;
}

/** What `vault code context --json --explain` prints. */
export interface CodeContext {
  text: string;
  tokens: number;
  budget: number;
  notices: string[];
  symbols: SymbolRow[];
  more_symbols: number;
  omitted: { path: string; reason: string }[];
  trace: { shares: Partial<Record<string, number>> };
  answer?: string;
}

/** A task, and the place that it is about. `notices` says what could not be used, and why. */
export interface Request {
  task: string;
  folder: vscode.WorkspaceFolder;
  file?: string;
  lines?: string;
  notices: string[];
}

export const CATEGORIES = ["file", "dependencies", "summaries", "history"];
const FILE_ERRORS = ["outside-repo", "withheld", "no-such-path", "file-unreadable"];

/** Returns the workspace folder of the active file, or else the one that the user picks. */
export async function chooseFolder(): Promise<vscode.WorkspaceFolder> {
  const folders = vscode.workspace.workspaceFolders ?? [];
  if (folders.length === 0) {
    throw new Failure("no-folder", "No folder is open. Open the folder that holds your code.");
  }
  const uri = activeEditor()?.document.uri;
  const active = uri && vscode.workspace.getWorkspaceFolder(uri);
  const only = folders.length === 1 ? folders[0] : undefined;
  return answered(active ?? only ?? (await vscode.window.showWorkspaceFolderPick()));
}

/** Asks for the task, and for what to do about unsaved changes. */
export async function askForRequest(title: string, lastTask: string): Promise<Request> {
  const editor = activeEditor();
  const folder = await chooseFolder();
  const task = await vscode.window.showInputBox({
    title,
    prompt: "What is the task? Name a symbol or a file if you can.",
    value: lastTask,
    ignoreFocusOut: true,
    validateInput: (text) => (text.trim() ? undefined : "Describe the task."),
  });
  const request: Request = { task: answered(task), folder, notices: await offerToSave(folder) };
  if (!editor) {
    return request;
  }
  const { document, selection } = editor;
  if (!isFileIn(folder, document)) {
    const name = path.basename(document.fileName);
    request.notices.push(`${name} is not a saved file in ${folder.name}, so it was not used.`);
    return request;
  }
  request.file = document.uri.fsPath;
  if (!selection.isEmpty && document.isDirty) {
    request.notices.push("The selection was not used, since the saved file has other lines.");
  } else if (!selection.isEmpty) {
    // A selection of whole lines ends at the start of the next one.
    const last = selection.end.character === 0 ? selection.end.line : selection.end.line + 1;
    request.lines = `${selection.start.line + 1}-${last}`;
  }
  return request;
}

/** Returns the context. With `model`, it also has the configured model's reply. */
export async function fetchContext(
  request: Request,
  signal: AbortSignal,
  model?: { apiKey?: string },
): Promise<CodeContext> {
  const args = contextArguments(request);
  if (model) {
    args.push("--ask");
  }
  try {
    // On standard input, a task of any length or spelling stays text.
    return await call<CodeContext>(args, signal, { input: request.task, apiKey: model?.apiKey });
  } catch (error) {
    if (error instanceof Failure && request.file && FILE_ERRORS.includes(error.code)) {
      request.notices.push(`The active file was not used. ${error.message}`);
      request.file = request.lines = undefined;
      return fetchContext(request, signal, model);
    }
    throw error;
  }
}

/** Returns the value that the user gave, or cancels the command if they gave none. */
export function answered<Value>(value: Value | undefined): Value {
  if (value === undefined) {
    throw new vscode.CancellationError();
  }
  return value;
}

function contextArguments({ folder, file, lines }: Request): string[] {
  const root = folder.uri.fsPath;
  const settings = vscode.workspace.getConfiguration("contextos", folder);
  const options: [string, string | number | undefined][] = [
    ["--repo=", root],
    ["--vault=", vaultAround(root)],
    ["--file=", file],
    ["--lines=", lines],
    ["--budget=", numberSetting(settings, "budget", true)],
    ["--depth=", numberSetting(settings, "depth", true)],
  ];
  for (const name of CATEGORIES) {
    options.push([`--share=${name}=`, numberSetting(settings, `shares.${name}`, false)]);
  }
  const given = options.flatMap(([flag, value]) => (value === undefined ? [] : `${flag}${value}`));
  return ["code", "context", "-", "--explain", ...given];
}

/** Returns a setting's number. VS Code only underlines a value of the wrong type. */
function numberSetting(
  settings: vscode.WorkspaceConfiguration,
  name: string,
  isCount: boolean,
): number | undefined {
  const value = settings.get(name) ?? undefined;
  if (value === undefined) {
    return undefined;
  }
  if (typeof value !== "number" || value < 0 || (isCount && !Number.isSafeInteger(value))) {
    const kind = isCount ? "a whole number" : "a number";
    const message = `The setting contextos.${name} must be ${kind} that is not negative, or empty.`;
    throw new Failure("bad-setting", message);
  }
  return value;
}

/** Offers to save the folder's changed files, and returns a notice for each that stays unsaved. */
async function offerToSave(folder: vscode.WorkspaceFolder): Promise<string[]> {
  const unsaved = vscode.workspace.textDocuments.filter((d) => d.isDirty && isFileIn(folder, d));
  const nameOf = (document: vscode.TextDocument) => vscode.workspace.asRelativePath(document.uri);
  if (unsaved.length > 0) {
    const save = "Save and continue";
    const choice = await vscode.window.showQuickPick([save, "Continue without my changes"], {
      title: `ContextOS reads saved files. Not saved: ${unsaved.map(nameOf).join(", ")}`,
      ignoreFocusOut: true,
    });
    if (answered(choice) === save) {
      await Promise.all(unsaved.map((document) => document.save()));
    }
  }
  return unsaved
    .filter((document) => document.isDirty)
    .map((document) => `Your unsaved changes to ${nameOf(document)} are not in this context.`);
}

/** Returns the editor in use. While the preview has the focus, that is the one beside it. */
function activeEditor(): vscode.TextEditor | undefined {
  // The Output panel counts as an editor too.
  const editors = [vscode.window.activeTextEditor, ...vscode.window.visibleTextEditors];
  return editors.find((editor) => editor && editor.document.uri.scheme !== "output");
}

function isFileIn(folder: vscode.WorkspaceFolder, { uri }: vscode.TextDocument): boolean {
  return uri.scheme === "file" && vscode.workspace.getWorkspaceFolder(uri)?.index === folder.index;
}
