import { execFile } from "node:child_process";
import { mkdtemp, readFile, readdir, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { promisify } from "node:util";

import { expect } from "@playwright/test";

import { Daemon, freePort } from "./programs.ts";

export const PASSWORD = "end-to-end password";
const BINARY = process.env.REPRISE_BINARY ?? resolve(import.meta.dirname, "../../target/debug/reprise");

export interface Instance {
  id: string;
  state: string;
  date: string;
  params: Record<string, string>;
  attempts: { task: string; state: string; rows: { written: number } | null }[];
}

/** The real binary, serving from a folder of its own. */
export class Reprise {
  private daemon: Daemon | undefined;
  private token = "";
  private flags: string[] = [];
  private basePath = "";

  private constructor(
    private readonly folder: string,
    readonly port: number,
  ) {}

  static async create(): Promise<Reprise> {
    const reprise = new Reprise(await mkdtemp(join(tmpdir(), "reprise-end2end-")), await freePort());
    reprise.token = await reprise.createToken("administrator");
    await reprise.serve();
    return reprise;
  }

  private get dataFlags(): string[] {
    return ["--data-dir", join(this.folder, "data")];
  }

  async createToken(role: string): Promise<string> {
    const command = ["token", "create", "--role", role, ...this.dataFlags];
    return (await promisify(execFile)(BINARY, command)).stdout.trim();
  }

  get url(): string {
    return `http://127.0.0.1:${this.port}${this.basePath}`;
  }

  get output(): string {
    return this.daemon?.output ?? "";
  }

  async serve(variables: Record<string, string> = {}): Promise<void> {
    const command = ["serve", "--listen", `127.0.0.1:${this.port}`, "--node", "node-a"];
    const env = { REPRISE_ADMIN_PASSWORD: PASSWORD, ...variables };
    this.daemon = new Daemon(BINARY, [...command, ...this.dataFlags, ...this.flags], env);
    await this.daemon.untilAnswers(`${this.url}/healthz`);
  }

  /** Starts it again for a proxy at this address, whose path is the base path. */
  async serveBehind(publicUrl: string): Promise<void> {
    await this.kill();
    this.basePath = new URL(publicUrl).pathname;
    this.flags = ["--public-url", publicUrl, "--base-path", this.basePath];
    await this.serve();
  }

  async kill(): Promise<void> {
    await this.daemon?.kill("SIGKILL");
  }

  async remove(): Promise<void> {
    await this.kill();
    await rm(this.folder, { recursive: true, force: true, maxRetries: 5 });
  }

  /** Writes a file into the folder that commands run in. */
  async write(name: string, text: string | Buffer = ""): Promise<void> {
    await writeFile(join(this.folder, name), text);
  }

  read(name: string): Promise<Buffer> {
    return readFile(join(this.folder, name));
  }

  files(): Promise<string[]> {
    return readdir(this.folder);
  }

  async api<T>(method: string, path: string, body?: string | object): Promise<T> {
    const isJson = typeof body === "object";
    const response = await fetch(`${this.url}/api/v1${path}`, {
      method,
      headers: {
        authorization: `Bearer ${this.token}`,
        "content-type": isJson ? "application/json" : "application/yaml",
      },
      body: isJson ? JSON.stringify(body) : body,
    });
    const text = await response.text();
    if (!response.ok) throw new Error(`${method} ${path}: ${response.status} ${text}`);
    return JSON.parse(text || "null") as T;
  }

  async deploy(file: string): Promise<string> {
    const path = `/workflows?dir=${encodeURIComponent(this.folder)}`;
    return (await this.api<{ name: string }>("POST", path, file)).name;
  }

  async start(workflow: string): Promise<string> {
    return (await this.api<Instance>("POST", `/workflows/${workflow}/instances`, {})).id;
  }

  /** Deploys and starts a workflow, and gives its instance's id once that is in `state`. */
  async runUntil(state: string, file: string): Promise<string> {
    const id = await this.start(await this.deploy(file));
    await expect.poll(async () => (await this.instance(id)).state).toBe(state);
    return id;
  }

  instance(id: string): Promise<Instance> {
    return this.api("GET", `/instances/${id}`);
  }

  recoverySettings(): Promise<{ attempts: Record<string, number> }> {
    return this.api("GET", "/settings/recovery");
  }

  async changeRecoverySettings(changes: object): Promise<void> {
    await this.api("PUT", "/settings/recovery", { ...(await this.recoverySettings()), ...changes });
  }
}
