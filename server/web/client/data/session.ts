import * as z from 'zod';
import { type Client, createClient } from '../../../../schemas/api/client.ts';
import { fetchTransport } from '../../../../schemas/api/fetch-transport.ts';
import { unlessThrown } from '../../../../schemas/model/failures.ts';

const credentialsSchema = z.object({ token: z.string(), actor: z.string().optional() });
type Credentials = z.infer<typeof credentialsSchema>;

/** Kept by origin, port included. A cookie would go to every other server on this machine. */
const storageKey = 'gradline credentials';

/** Relative, since a proxy may serve all of it below a path. */
const transport = fetchTransport('.', 'gradline');

function stored(): Credentials | undefined {
  return unlessThrown(() => credentialsSchema.parse(JSON.parse(localStorage.getItem(storageKey) ?? '')));
}

export const api = (): Client => createClient(transport, { ...stored(), via: 'dashboard' });

export const hasCredentials = (): boolean => stored() !== undefined;

export function remember(credentials: Credentials | undefined): void {
  if (credentials) localStorage.setItem(storageKey, JSON.stringify(credentials));
  else localStorage.removeItem(storageKey);
}

/** Takes the secret of a printed link out of the URL, and exchanges it. Says whether there was one that failed. */
export async function followLink(): Promise<boolean> {
  const secret = /^#sign-in=(\w+)/.exec(location.hash)?.[1];
  if (!secret) return false;
  history.replaceState(null, '', `${location.pathname}#/`);
  const response = await fetch('./sign-in', { method: 'POST', headers: { Authorization: `Bearer ${secret}` } }).catch(
    () => undefined,
  );
  if (response?.ok) remember(credentialsSchema.parse(await response.json()));
  return !response?.ok;
}
