// Finds the installed command and runs it. No other file starts a process.

import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import * as fs from "node:fs";
import * as os from "node:os";
import * as path from "node:path";
import * as vscode from "vscode";
import { Failure } from "./errors";

const IS_WINDOWS = process.platform === "win32";
// HashiCorp's program is also called `vault`, so the other name is tried first.
const NAMES = ["contextos", "vault"];
const INSTALL = 'in a clone of ContextOS Vault, run: uv tool install --reinstall ".[code,llm]"';

/** What an ended process left behind. */
export interface Outcome {
  status: number | null;
  stdout: string;
  stderr: string;
}

interface CallOptions {
  input?: string;
  apiKey?: string;
}

/** Returns the full path of the ContextOS program, or fails with how to install it. */
export async function findProgram(signal: AbortSignal): Promise<string> {
  const candidates = chosenProgram() ?? programsOnPath();
  let problem = "ContextOS is not installed, or is not on PATH outside this workspace.";
  for (const program of candidates) {
    const { status, stdout, stderr } = await run(program, ["--version"], signal);
    if (stdout.startsWith("contextos-vault ")) {
      return program;
    }
    if (status === 0) {
      problem = `${program} is another program, such as HashiCorp's Vault, and not ContextOS.`;
    } else {
      problem = `${program} did not start (${lastLine(stderr)}).`;
    }
  }
  throw new Failure("no-program", `${problem} To install ContextOS, ${INSTALL}`);
}

/** Runs one command with `--json`, and returns what it printed. */
export async function call<Result>(
  args: string[],
  signal: AbortSignal,
  options: CallOptions = {},
): Promise<Result> {
  const outcome = await run(await findProgram(signal), [...args, "--json"], signal, options);
  const result = parseJson(outcome.stdout);
  if (outcome.status !== 0 || result === undefined) {
    throw failureOf(outcome);
  }
  return result as Result;
}

/** Starts the program, with no shell. */
export function start(
  program: string,
  args: string[],
  apiKey?: string,
): ChildProcessWithoutNullStreams {
  // Windows spells the name `Path`, and two spellings would both be passed on.
  const inherited = Object.entries(process.env).filter(([name]) => name.toUpperCase() !== "PATH");
  const env: NodeJS.ProcessEnv = Object.fromEntries(inherited);
  env.PATH = foldersOnPath().join(path.delimiter);
  if (apiKey) {
    env.CONTEXTOS_API_KEY = apiKey;
  }
  // Not in the workspace, where a file such as `.python-version` could choose what runs.
  const child = spawn(program, args, { cwd: path.dirname(program), env, windowsHide: true });
  child.stdout.setEncoding("utf8");
  child.stderr.setEncoding("utf8");
  // A program may end without reading its input. Its exit status then says why.
  child.stdin.on("error", () => undefined);
  return child;
}

/** Returns the failure that explains why a process ended badly. */
export function failureOf({ status, stdout, stderr }: Outcome): Failure {
  const { error } = (parseJson(stdout) ?? {}) as { error?: { code: string; message: string } };
  if (error?.code === "extra-missing") {
    return new Failure(error.code, `ContextOS lacks its "code" extra. To add it, ${INSTALL}`);
  }
  if (error) {
    return new Failure(error.code, error.message);
  }
  // An option or a command that the program does not know is refused with no JSON.
  if (status === 2) {
    const problem = `ContextOS seems too old for this extension (${lastLine(stderr)}).`;
    return new Failure("too-old", `${problem} To upgrade it, ${INSTALL}`);
  }
  const how = status === null ? "was ended from outside" : `ended with status ${status}`;
  return new Failure("crashed", `ContextOS ${how} (${lastLine(stderr)}).`);
}

/** Returns the object in a JSON text, or undefined if it holds none. */
export function parseJson(text: string): object | undefined {
  try {
    const value: unknown = JSON.parse(text);
    return typeof value === "object" && value !== null ? value : undefined;
  } catch {
    return undefined;
  }
}

function run(
  program: string,
  args: string[],
  signal: AbortSignal,
  { input, apiKey }: CallOptions = {},
): Promise<Outcome> {
  return new Promise((resolve, reject) => {
    if (signal.aborted) {
      throw new vscode.CancellationError();
    }
    const child = start(program, args, apiKey);
    const cancel = () => {
      child.kill();
      reject(new vscode.CancellationError());
    };
    signal.addEventListener("abort", cancel);
    let stdout = "";
    let stderr = "";
    child.stdout.on("data", (text: string) => (stdout += text));
    child.stderr.on("data", (text: string) => (stderr += text));
    child.on("error", (error) => (stderr += error.message));
    child.on("close", (status) => {
      signal.removeEventListener("abort", cancel);
      resolve({ status, stdout, stderr });
    });
    child.stdin.end(input);
  });
}

/** Returns the program in the user's settings, as a list of one. A workspace cannot set it. */
function chosenProgram(): string[] | undefined {
  const typed = vscode.workspace.getConfiguration("contextos").get("program", "").trim();
  if (!typed) {
    return undefined;
  }
  // "Copy as path" on Windows adds the quotes.
  const program = unquoted(typed).replace(/^~(?=[/\\])/, () => os.homedir());
  if (!path.isAbsolute(program) || !isProgram(program)) {
    const kind = IS_WINDOWS ? "an .exe file" : "a program";
    throw new Failure(
      "no-program",
      `The setting contextos.program, ${typed}, is not the full path of ${kind}. ` +
        "Correct it, or empty it to look on PATH.",
    );
  }
  return [program];
}

function programsOnPath(): string[] {
  // uv and pipx install into ~/.local/bin, which an editor that is already open may not have.
  const folders = new Set([...foldersOnPath(), path.join(os.homedir(), ".local", "bin")]);
  const names = NAMES.map((name) => (IS_WINDOWS ? `${name}.exe` : name));
  return names
    .flatMap((name) => [...folders].map((folder) => path.join(folder, name)))
    .filter((file) => isProgram(file) && !isInWorkspace(file));
}

/** Returns the folders on PATH, without any that a workspace could fill. */
function foldersOnPath(): string[] {
  const folders = (process.env.PATH ?? "").split(path.delimiter).map(unquoted);
  return folders.filter((folder) => path.isAbsolute(folder) && !isInWorkspace(folder));
}

function isProgram(file: string): boolean {
  // Windows would need a shell for a .cmd or a .bat.
  if (IS_WINDOWS && path.extname(file).toLowerCase() !== ".exe") {
    return false;
  }
  try {
    fs.accessSync(file, fs.constants.X_OK);
    return fs.statSync(file).isFile();
  } catch {
    return false;
  }
}

/** Returns whether a path lies in a workspace folder, or passes through one by a link. */
function isInWorkspace(file: string): boolean {
  const roots = (vscode.workspace.workspaceFolders ?? []).map(({ uri }) => realPath(uri.fsPath));
  const real = realPath(file);
  const isInside = (root: string) => {
    const relative = path.relative(root, real);
    return relative.split(path.sep)[0] !== ".." && !path.isAbsolute(relative);
  };
  const parent = path.dirname(file);
  return roots.some(isInside) || (parent !== file && isInWorkspace(parent));
}

function realPath(file: string): string {
  try {
    return fs.realpathSync.native(file);
  } catch {
    return file;
  }
}

function unquoted(text: string): string {
  return text.replace(/^"(.*)"$/, "$1");
}

function lastLine(text: string): string {
  return text.trim().split("\n").at(-1)?.trim().replace(/\.$/, "") || "it gave no reason";
}
