// Calls to the server, which wait when it is busy and ask for a token when it wants one.

import { askForToken, token } from "./token.js";

const BUSY_RETRIES = 20;
const CATALOGUE = "pivotlink-catalogue";

/** The id of the page-built catalogue that requests go to, or "" for the server's own. */
export const catalogueInUse = () => localStorage.getItem(CATALOGUE) ?? "";
export const useCatalogue = (id) => localStorage.setItem(CATALOGUE, id);

export class ApiError extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** Resolves only to a successful response. */
export async function request(path, body, signal, method = body ? "POST" : "GET") {
  for (let busy = 0; ; ) {
    const used = token();
    const response = await send(path, { method, signal, body: JSON.stringify(body) }, used);
    if (response.ok) return response;
    if (response.status === 401 && (token() !== used || (await askForToken()))) continue;
    if (response.status !== 429 || ++busy > BUSY_RETRIES) throw await failure(response);
    await pause(1000 * (Number(response.headers.get("Retry-After")) || 1), signal);
  }
}

export const call = async (...asked) => (await request(...asked)).json();

async function send(path, options, bearer) {
  const headers = {
    ...(bearer && { Authorization: `Bearer ${bearer}` }),
    ...(options.body && { "Content-Type": "application/json" }),
    ...(catalogueInUse() && { "Pivotlink-Catalogue": catalogueInUse() }),
  };
  try {
    return await fetch(`api/${path}`, { headers, ...options });
  } catch {
    options.signal?.throwIfAborted();
    throw new ApiError("The server cannot be reached.");
  }
}

async function failure(response) {
  if (response.status === 401) return new ApiError("This server needs its token.", 401);
  const { error } = await response.json().catch(() => ({}));
  return new ApiError(error ?? `The server answered ${response.status}.`, response.status);
}

function pause(milliseconds, signal) {
  return new Promise((resolve) => {
    setTimeout(resolve, milliseconds);
    signal?.addEventListener("abort", resolve, { once: true });
  });
}
