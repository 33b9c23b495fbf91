export function isNewer(version: string, than: string): boolean {
  // Comparing by locale loads collation tables, which takes a tenth of a keeper's start.
  if (version === than) return false;
  // A release comes after its prereleases.
  const sortable = (text: string): string => (text.includes("-") ? text.replace("-", "a") : `${text}b`);
  return sortable(version).localeCompare(sortable(than), "en", { numeric: true }) > 0;
}
