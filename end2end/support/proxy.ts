import { once } from "node:events";
import { createServer, request } from "node:http";
import type { AddressInfo } from "node:net";
import { pipeline } from "node:stream";

export interface ReverseProxy {
  /** Its address, with the prefix. */
  url: string;
  /** Every path that was asked for, inside the prefix or not. */
  paths: string[];
  close(): void;
}

/** Passes on what is under `prefix`, with `Host` rewritten, as nginx does by default. */
export async function startProxy(prefix: string, port: number): Promise<ReverseProxy> {
  const paths: string[] = [];
  const server = createServer((incoming, outgoing) => {
    const path = incoming.url ?? "";
    paths.push(path);
    if (!path.startsWith(prefix)) {
      outgoing.writeHead(404).end();
      return;
    }
    const headers = { ...incoming.headers, host: `127.0.0.1:${port}` };
    const onward = request({ host: "127.0.0.1", port, path, method: incoming.method, headers }, (reply) => {
      outgoing.writeHead(reply.statusCode ?? 502, reply.headers);
      pipeline(reply, outgoing, () => {});
    });
    onward.on("error", () => (outgoing.headersSent ? outgoing.destroy() : outgoing.writeHead(502).end()));
    incoming.pipe(onward);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}${prefix}`,
    paths,
    close: (): void => server.close().closeAllConnections(),
  };
}
