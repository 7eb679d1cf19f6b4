import { execFileSync } from 'node:child_process';
import { join } from 'node:path';

/** A self-signed certificate for some names, such as `IP:127.0.0.1,DNS:a.test`, and its key. */
export function certificateIn(folder, name, altNames) {
  const [cert, key] = ['crt', 'key'].map((ending) => join(folder, `${name}.${ending}`));
  const request = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=${name}`.split(' ');
  execFileSync('openssl', [...request, '-addext', `subjectAltName=${altNames}`, '-out', cert, '-keyout', key], {
    stdio: 'ignore',
  });
  return { cert, key };
}
