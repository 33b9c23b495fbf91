let reusable = true;

/** Makes this command the worker's last, because it has left something that the next one could notice. */
export function spendWorker(): void {
  reusable = false;
}

export function isReusable(): boolean {
  return reusable;
}
