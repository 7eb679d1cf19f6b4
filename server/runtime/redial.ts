import type { Connection } from './open.ts';

/** A connection that is made on first use, and afresh after `close` or a failure: its watcher may have gone, or moved. */
export function redialing(dial: () => Promise<Connection>): Connection {
  let current: Promise<Connection> | undefined;
  const close = async (): Promise<void> => {
    const closing = current;
    current = undefined;
    await (await closing?.catch(() => undefined))?.close();
  };
  return {
    async transport(request, name) {
      current ??= dial();
      const used = current;
      try {
        return await (await used).transport(request, name);
      } catch (error) {
        if (current === used) await close();
        throw error;
      }
    },
    close,
  };
}
