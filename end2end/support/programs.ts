import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { delimiter, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

/** The first of these names on PATH. A missing program fails the run. */
export function findProgram(...names: string[]): string {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const found = names.flatMap((name) => folders.map((folder) => join(folder, name))).find(existsSync);
  if (found === undefined) {
    throw new Error(`${names[0]} is not on PATH. Run scripts/test, which installs it.`);
  }
  return found;
}

/** A port on loopback that nothing listens on. */
export async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

/** A server that a test started. */
export class Daemon {
  output = "";
  private readonly child: ChildProcess;

  constructor(program: string, args: string[], env: Record<string, string>) {
    this.child = spawn(program, args, { env: { PATH: process.env.PATH, ...env } });
    for (const stream of [this.child.stdout, this.child.stderr]) {
      stream?.on("data", (chunk: Buffer) => (this.output += chunk.toString()));
    }
  }

  private get running(): boolean {
    return this.child.exitCode === null && this.child.signalCode === null;
  }

  async untilAnswers(url: string): Promise<void> {
    while (!(await fetch(url).catch(() => undefined))?.ok) {
      if (!this.running) throw new Error(`${this.child.spawnfile} ended:\n${this.output}`);
      await sleep(25);
    }
  }

  async kill(signal: NodeJS.Signals): Promise<void> {
    if (!this.running) return;
    this.child.kill(signal);
    await once(this.child, "exit");
  }
}
