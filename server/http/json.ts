/** An answer in JSON, which no cache keeps and no browser takes for anything else. */
export function json(body: unknown, status = 200, type = 'application/json'): Response {
  const headers = { 'Content-Type': type, 'Cache-Control': 'no-store', 'X-Content-Type-Options': 'nosniff' };
  return new Response(JSON.stringify(body), {
    status,
    headers: status === 401 ? { ...headers, 'WWW-Authenticate': 'Bearer' } : headers,
  });
}
