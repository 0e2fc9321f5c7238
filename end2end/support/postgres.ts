import { execFile } from "node:child_process";
import { readdirSync } from "node:fs";
import { chmod, mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";

import { freePort } from "./programs.ts";

const DEBIAN_FOLDER = "/usr/lib/postgresql";

/** A real cluster on loopback, whose log can be captured. */
export class Postgres {
  private constructor(
    private readonly folder: string,
    private readonly port: number,
  ) {}

  static async create(): Promise<Postgres> {
    const postgres = new Postgres(await mkdtemp(join(tmpdir(), "reprise-postgres-")), await freePort());
    // The server may run as another user.
    await chmod(postgres.folder, 0o777);
    await postgres.run("initdb", "--no-sync", "--no-locale", "--auth=trust", "-EUTF8", "-Upostgres", "data");
    await postgres.start();
    return postgres;
  }

  /** PostgreSQL refuses to run as root. */
  private async run(name: string, ...args: string[]): Promise<string> {
    const newest = Math.max(...readdirSync(DEBIAN_FOLDER).map(Number));
    const program = join(DEBIAN_FOLDER, String(newest), "bin", name);
    const [file, before] =
      process.getuid?.() === 0 ? ["runuser", ["-upostgres", "--", program]] : [program, []];
    return (await promisify(execFile)(file, [...before, ...args], { cwd: this.folder })).stdout.trim();
  }

  url(database: string): string {
    return `postgres://postgres@127.0.0.1:${this.port}/${database}`;
  }

  sql(database: string, statements: string): Promise<string> {
    return this.run("psql", "--no-psqlrc", "-At", "-c", statements, this.url(database));
  }

  async start(): Promise<void> {
    const options = `-h 127.0.0.1 -p ${this.port} -k '' -F -c wal_level=logical`;
    await this.run("pg_ctl", "start", "-Ddata", "--log=server.log", "-o", options);
  }

  async stop(): Promise<void> {
    await this.run("pg_ctl", "stop", "-Ddata", "--mode=immediate");
  }

  async remove(): Promise<void> {
    // A test may have failed while it was stopped.
    await this.stop().catch(() => undefined);
    await rm(this.folder, { recursive: true, force: true, maxRetries: 5 });
  }
}
