import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { expect, onTestFinished } from 'vitest';
import { bin } from './processes.ts';

/** A real client of `gradline mcp`. */
export async function connectMcp(cwd, args = [], program = bin) {
  const client = new Client({ name: 'test', version: '1' });
  await client.connect(
    new StdioClientTransport({ command: process.execPath, args: [program, 'mcp', ...args], cwd, env: process.env }),
  );
  onTestFinished(() => client.close());
  const call = async (name, input = {}) => {
    const { content, isError } = await client.callTool({ name, arguments: input });
    expect(content[0].text.length).toBeLessThanOrEqual(20_000);
    return { ...JSON.parse(content[0].text), ...(isError && { isError }) };
  };
  return { client, call };
}
