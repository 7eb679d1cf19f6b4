import { errorCode } from '../../../../schemas/model/failures.ts';
import { Problem } from '../../../../schemas/model/problem.ts';

/** The SQLSTATE classes of a database that is away, full, read-only, locked up or shutting down. */
const awayStates = /^(08|53|57|58|25006|25P03|55P03|3D|28)/;

/** The database has stopped answering, and has not closed the connection. */
export class Silence extends Error {}

const usualHint = 'Check the database and its URL. A call with an Idempotency-Key can be repeated safely.';

function hintFor(error: unknown): string {
  if (errorCode(error).includes('ERR_TLS_CERT_ALTNAME_INVALID'))
    return "Use the name that is in its certificate, or sslmode=verify-ca with the certificate's issuer as sslrootcert.";
  return /CERT|CRL|SELF_SIGNED|UNABLE_TO_VERIFY/.test(errorCode(error))
    ? "Put sslrootcert=FILE in the URL, with the certificate of the database's issuer."
    : usualHint;
}

/** An error that is not about the statement means that the database cannot be reached. */
export function asAway(error: unknown): unknown {
  const isFromServer = error instanceof Error && 'severity' in error;
  if (error instanceof Problem || (isFromServer && !awayStates.test(errorCode(error)))) return error;
  const cause = (error as Error).message || errorCode(error);
  const problem = new Problem('unavailable', `PostgreSQL cannot be used (${cause}).`, hintFor(error));
  return Object.assign(problem, { cause: error });
}

export const isSilence = (error: unknown): boolean => error instanceof Problem && error.cause instanceof Silence;

export const isLockedOut = (error: unknown): boolean => error instanceof Problem && errorCode(error.cause) === '55P03';
