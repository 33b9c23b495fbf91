/** Nothing for what cannot be read, which is a state like any other: a fresh command would say what is wrong. */
export function readable<Value>(read: () => Value): Value | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
