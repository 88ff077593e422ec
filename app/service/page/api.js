// Calls to the server, which wait when it is busy and ask for a token when it wants one.

import { askForToken, token } from "./token.js";

const BUSY_RETRIES = 20;

export class ApiError extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** GET, or POST if there is a body. Resolves only to a successful response. */
export async function request(path, body, signal) {
  for (let busy = 0; ; ) {
    const used = token();
    const response = await send(path, body, used, signal);
    if (response.ok) return response;
    if (response.status === 401 && (token() !== used || (await askForToken()))) continue;
    if (response.status !== 429 || ++busy > BUSY_RETRIES) throw await failure(response);
    await pause(1000 * (Number(response.headers.get("Retry-After")) || 1), signal);
  }
}

export const call = async (path, body, signal) => (await request(path, body, signal)).json();

async function send(path, body, bearer, signal) {
  const headers = bearer ? { Authorization: `Bearer ${bearer}` } : {};
  const options = body && {
    method: "POST",
    headers: { ...headers, "Content-Type": "application/json" },
    body: JSON.stringify(body),
  };
  try {
    return await fetch(`api/${path}`, { headers, signal, ...options });
  } catch {
    signal?.throwIfAborted();
    throw new ApiError("The server cannot be reached.");
  }
}

async function failure(response) {
  const { error } = await response.json().catch(() => ({}));
  return new ApiError(error ?? `The server answered ${response.status}.`, response.status);
}

function pause(milliseconds, signal) {
  return new Promise((resolve) => {
    setTimeout(resolve, milliseconds);
    signal?.addEventListener("abort", resolve, { once: true });
  });
}
