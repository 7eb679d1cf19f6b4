import * as z from 'zod';
import { problemSchema } from '../model/problem.ts';
import { type Call, type CallTable, headerNames, pathParams } from './call.ts';

type Json = Record<string, unknown>;

const headerHelp: Record<string, string> = {
  [headerNames.actor]: 'Who acts, percent-encoded',
  [headerNames.role]: 'A role no higher than that of the token',
  [headerNames.workTree]: 'The work tree of the clone that the caller is in, percent-encoded',
  [headerNames.idempotencyKey]: 'A repeat replays the first answer',
};

/** An OpenAPI 3.1 description of some calls. */
export function describeApi(table: CallTable, version: string): Json {
  const components: Json = {};
  const toSchema = (schema: z.ZodType, io: 'input' | 'output'): z.core.JSONSchema.BaseSchema => {
    // Wrapped, so that a named schema becomes a reference even at the top.
    const json = JSON.stringify(z.toJSONSchema(z.object({ schema }), { io, unrepresentable: 'any' }));
    const { $defs, properties } = JSON.parse(json.replaceAll('#/$defs/', '#/components/schemas/'));
    Object.assign(components, $defs);
    return properties.schema;
  };

  const describe = (name: string, call: Call): Json => {
    const { properties = {}, required = [], ...input } = toSchema(call.input, 'input');
    const inPath = pathParams(call);
    const members = Object.entries(properties);
    const isParameter = (member: string): boolean => call.method === 'GET' || inPath.includes(member);
    const headers = Object.entries(headerHelp)
      .filter(([header]) => call.role && (call.method === 'POST' || header !== headerNames.idempotencyKey))
      .map(([header, description]) => ({ name: header, in: 'header', description, schema: { type: 'string' } }));
    const parameters = members
      .filter(([member]) => isParameter(member))
      .map(([member, schema]) => ({
        name: member,
        in: inPath.includes(member) ? 'path' : 'query',
        required: inPath.includes(member) || required.includes(member),
        schema,
      }));
    const body = {
      ...input,
      properties: Object.fromEntries(members.filter(([member]) => !isParameter(member))),
      required: required.filter((member) => !isParameter(member)),
    };
    return {
      operationId: name,
      summary: call.summary,
      description: call.role ? `Needs a ${call.role}.` : undefined,
      security: call.role ? [{ token: [] }] : [],
      parameters: [...parameters, ...headers],
      requestBody: call.method === 'POST' ? { content: { 'application/json': { schema: body } } } : undefined,
      responses: {
        [call.creates ? 201 : 200]: {
          description: 'Done',
          content: { 'application/json': { schema: toSchema(call.output, 'output') } },
        },
        default: {
          description: 'Refused or failed',
          content: { 'application/problem+json': { schema: toSchema(problemSchema, 'output') } },
        },
      },
    };
  };

  const paths: Record<string, Json> = {};
  for (const [name, call] of Object.entries(table)) {
    const path = call.path.replace(/:(\w+)/g, '{$1}');
    paths[path] = { ...paths[path], [call.method.toLowerCase()]: describe(name, call) };
  }
  return {
    openapi: '3.1.0',
    info: { title: 'gradline', version },
    paths,
    components: { schemas: components, securitySchemes: { token: { type: 'http', scheme: 'bearer' } } },
  };
}
