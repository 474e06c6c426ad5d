import createClient from "openapi-fetch";
import { config, t } from "../config";
import type { components, paths } from "./schema";

export const EVENT_STREAM = "text/event-stream";
const REQUEST_TIMEOUT_MS = 90_000;

/** A failed request. `message` is user-facing, and `status` is 0 if there was no response. */
export class ApiError extends Error {
  constructor(
    message: string,
    readonly status = 0,
    readonly field?: string | null,
  ) {
    super(message);
  }

  static from(error: unknown): ApiError {
    return error instanceof ApiError
      ? error
      : new ApiError(error instanceof Error ? error.message : String(error));
  }

  /** True for network errors and 5xx responses. */
  get isRetryable(): boolean {
    return this.status === 0 || this.status >= 500;
  }
}

async function sendRequest(request: Request): Promise<Response> {
  for (const [name, value] of Object.entries(config.headers)) request.headers.set(name, value);
  const isStream = request.headers.get("accept") === EVENT_STREAM;
  const signal = isStream ? request.signal : AbortSignal.timeout(REQUEST_TIMEOUT_MS);
  const response = await fetch(request, { signal }).catch(() => {
    throw new ApiError(t("The server cannot be reached."));
  });
  // Many hosts redirect to their sign-in page when the session has expired.
  const isSignInPage =
    response.redirected && response.headers.get("content-type")?.includes("html");
  const status = isSignInPage ? 401 : response.status;
  if (response.ok && !isSignInPage) return response;
  if (status === 401) throw new ApiError(t("You are signed out. Sign in, and try again."), status);
  // A proxy's error page is not JSON.
  const body = (await response.json().catch(() => ({}))) as Partial<
    components["schemas"]["Problem"]
  >;
  const detail = body.detail ?? t("The server answered with status {status}.", { status });
  throw new ApiError(detail, status, body.field);
}

export const client = createClient<paths>({ baseUrl: config.api, fetch: sendRequest });

/**
 * Returns the response body. `sendRequest` has already thrown an `ApiError` for an error status.
 */
export async function readBody<T>(request: Promise<{ data?: T }>): Promise<T> {
  return (await request).data as T;
}

/** Fired on `document` when something on the server may have changed. */
export const CHANGE_EVENT = "site-agent:changed";

export function dispatchChangeEvent(): void {
  document.dispatchEvent(new Event(CHANGE_EVENT));
}

/**
 * Like `readBody`, and dispatches `CHANGE_EVENT`. It does so on errors too, which can mean stale
 * data.
 */
export const readMutationBody = <T>(request: Promise<{ data?: T }>): Promise<T> =>
  readBody(request).finally(dispatchChangeEvent);
