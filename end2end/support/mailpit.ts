import { Daemon, findProgram, freePort } from "./programs.ts";

export const SENDER = "reprise@example.test";
export const SMTP_PASSWORD = "marker-9f2c-only-for-smtp";

export interface Message {
  ID: string;
  From: { Name: string; Address: string };
  To: { Address: string }[];
  Subject: string;
}

/** A real mail server, which takes mail only from `SENDER` with `SMTP_PASSWORD`. */
export class Mailpit {
  private constructor(
    private readonly daemon: Daemon,
    private readonly url: string,
    readonly smtpPort: number,
  ) {}

  static async start(): Promise<Mailpit> {
    const [smtpPort, httpPort] = await Promise.all([freePort(), freePort()]);
    const flags = [
      `--smtp=127.0.0.1:${smtpPort}`,
      `--listen=127.0.0.1:${httpPort}`,
      "--disable-version-check",
      "--smtp-disable-rdns",
      "--smtp-auth-allow-insecure",
    ];
    const env = { MP_SMTP_AUTH: `${SENDER}:${SMTP_PASSWORD}` };
    const daemon = new Daemon(findProgram("mailpit"), flags, env);
    const url = `http://127.0.0.1:${httpPort}`;
    await daemon.untilAnswers(`${url}/readyz`);
    return new Mailpit(daemon, url, smtpPort);
  }

  /** The body of `PUT /settings/smtp` that leads here. */
  get settings(): object {
    const server = { host: "127.0.0.1", port: this.smtpPort, security: "none" };
    return { ...server, sender_email: SENDER, password: SMTP_PASSWORD };
  }

  /** Newest first. */
  async messages(): Promise<Message[]> {
    return (await this.get<{ messages: Message[] }>("messages")).messages;
  }

  async newestText(): Promise<string> {
    return (await this.get<{ Text: string }>("message/latest")).Text;
  }

  private async get<T>(path: string): Promise<T> {
    return (await (await fetch(`${this.url}/api/v1/${path}`)).json()) as T;
  }

  stop(): Promise<void> {
    return this.daemon.kill("SIGTERM");
  }
}
