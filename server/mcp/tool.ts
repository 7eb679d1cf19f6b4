import type { ToolAnnotations } from '@modelcontextprotocol/server';
import * as z from 'zod';
import type { Client } from '../../schemas/api/client.ts';

/** Registers one tool. One that only reads has a `cursor`, and its result comes in pages. */
export type AddTool = <Shape extends z.ZodRawShape>(
  name: string,
  description: string,
  annotations: ToolAnnotations,
  shape: Shape,
  handle: (client: Client, input: z.infer<z.ZodObject<Shape>>, signal: AbortSignal) => Promise<object>,
) => void;

export const cursor: z.ZodOptional<z.ZodString> = z.string().optional();

export const reads: ToolAnnotations = { readOnlyHint: true, openWorldHint: false };
/** Every change is a new revision in an audit trail that keeps the old one. */
export const adds: ToolAnnotations = {
  readOnlyHint: false,
  destructiveHint: false,
  idempotentHint: false,
  openWorldHint: false,
};
