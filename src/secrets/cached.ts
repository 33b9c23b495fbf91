/** Remembers up to `capacity` answers. */
export function cached<T>(capacity: number, compute: (key: string) => T): (key: string) => T {
  const answers = new Map<string, T>();
  return (key) => {
    let answer = answers.get(key);
    if (answer === undefined) {
      if (answers.size === capacity) answers.clear();
      answer = compute(key);
      answers.set(key, answer);
    }
    return answer;
  };
}
