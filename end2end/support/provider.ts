import { once } from "node:events";
import { createServer } from "node:http";

import { type Account, type AccountClaims, Provider } from "oidc-provider";

import { freePort } from "./programs.ts";

export const CLIENT = { client_id: "reprise", client_secret: "the client's secret" };

export interface IdentityProvider {
  issuer: string;
  /** The claims of each subject. Any other logs in with none. */
  people: Record<string, { preferred_username?: string; groups?: string[] }>;
  close: () => void;
}

/** A real OpenID provider. It is on `localhost`, which is another site than 127.0.0.1 for cookies. */
export async function startProvider(redirectUri: string): Promise<IdentityProvider> {
  const port = await freePort();
  const issuer = `http://localhost:${port}`;
  const people: IdentityProvider["people"] = {};
  const provider = new Provider(issuer, {
    clients: [{ ...CLIENT, redirect_uris: [redirectUri] }],
    claims: { openid: ["sub"], profile: ["preferred_username"], groups: ["groups"] },
    cookies: { keys: ["a key for the provider's cookies"] },
    pkce: { required: (): boolean => true },
    findAccount: (_, sub): Account => ({
      accountId: sub,
      claims: (): AccountClaims => ({ sub, ...people[sub] }),
    }),
  });
  // Its own pages would fetch a font from the internet.
  provider.use(async (context, next) => {
    await next();
    if (typeof context.body === "string") context.body = context.body.replace(/@import url\(.*?\);/g, "");
  });
  const server = createServer(provider.callback()).listen(port, "127.0.0.1");
  await once(server, "listening");
  return { issuer, people, close: () => server.close().closeAllConnections() };
}
