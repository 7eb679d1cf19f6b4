import { pushTo } from '../model/collections.ts';
/** The edges without which a graph has no cycle, found in one walk and without recursion. */
export function closingEdges(graph: ReadonlyMap<string, readonly string[]>): [from: string, to: string][] {
  const found: [string, string][] = [];
  const state = new Map<string, 'open' | 'done'>();
  for (const start of graph.keys()) {
    const path = state.has(start) ? [] : [{ node: start, next: 0 }];
    for (let top = path.at(-1); top; top = path.at(-1)) {
      const target = graph.get(top.node)?.[top.next++];
      state.set(top.node, target === undefined ? 'done' : 'open');
      if (target === undefined) path.pop();
      else if (state.get(target) === 'open') found.push([top.node, target]);
      else if (!state.has(target)) path.push({ node: target, next: 0 });
    }
  }
  return found;
}

/** Who waits for whom because of a reference: its record for a dependency, and a parent for its record. */
export function waitingEdge(
  from: string,
  to: { id: string; blocks?: boolean; isParent?: boolean },
): [waiter: string, awaited: string] | undefined {
  return to.isParent ? [to.id, from] : to.blocks ? [from, to.id] : undefined;
}

type Edge = [from: string, to: string];

/** The edges to give up so that no cycle is left. Of one that has both kinds, a `lesser` edge goes. */
export function edgesToDrop(greater: readonly Edge[], lesser: readonly Edge[]): Set<Edge> {
  const closing = (edges: readonly Edge[]): Edge[] => {
    const graph = new Map<string, string[]>();
    for (const edge of edges) pushTo(graph, ...edge);
    const found = new Set(closingEdges(graph).map(String));
    return edges.filter((edge) => found.has(String(edge)));
  };
  const dropped = new Set([...closing(greater), ...closing(lesser)]);
  const kept = (edges: readonly Edge[]): Edge[] => edges.filter((edge) => !dropped.has(edge));
  if (closing(kept([...greater, ...lesser])).length === 0) return dropped;
  const graph = new Map<string, string[]>();
  for (const edge of kept(greater)) pushTo(graph, ...edge);
  for (const edge of kept(lesser)) {
    const reached = new Set([edge[1]]);
    for (const node of reached) for (const next of graph.get(node) ?? []) reached.add(next);
    if (reached.has(edge[0])) dropped.add(edge);
    else pushTo(graph, ...edge);
  }
  return dropped;
}
