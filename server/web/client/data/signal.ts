import { useLayoutEffect, useReducer } from 'preact/hooks';

/** A value outside the components, which those that use it follow. */
export class Signal<T> {
  private readonly listeners = new Set<() => void>();

  constructor(public value: T) {}

  set(value: T): void {
    this.value = value;
    for (const listener of [...this.listeners]) listener();
  }

  listen(listener: () => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }
}

export function useSignal<T>(signal: Signal<T>): T {
  const [, redraw] = useReducer((count: number, _: undefined) => count + 1, 0);
  useLayoutEffect(() => signal.listen(() => redraw(undefined)), [signal]);
  return signal.value;
}
