// A job inherits the keeper's rights, so the keeper serves only a caller who has the same.
import type { Attributes } from "../protocol/attributes.js";

export interface Rights {
  confinement: string;
  /** A client of version 0.1 does not tell these. */
  attributes?: Attributes;
}

/** The kernel gives the first user namespace this number on every system. */
const FIRST_USER_NAMESPACE = "user:[4026531837]";

/** What differs, in a few words. Nothing if the two have the same rights. */
export function differenceInRights(a: Rights, b: Rights): string | undefined {
  if (a.confinement !== b.confinement) return "namespaces or security limits";
  if (!a.attributes || !b.attributes) return undefined;
  if (a.attributes.jail !== b.attributes.jail) return "root directories or security labels";
  if (a.attributes.capabilities !== b.attributes.capabilities) return "capabilities";
  return lacksGroups(a, b) || lacksGroups(b, a) ? "groups" : undefined;
}

/** Whether `a` is under some restraint that `b` is not. With other namespaces alone, neither is. */
export function isMoreConfined(a: Rights, b: Rights): boolean {
  const theirs = restraintsOf(b);
  if (restraintsOf(a).some((count, index) => count > (theirs[index] ?? 0))) return true;
  // Inside another user namespace, capabilities and groups mean something else.
  return userNamespaceOf(a) === userNamespaceOf(b) && (lacksGroups(a, b) || lacksCapabilities(a, b));
}

function restraintsOf(rights: Rights): number[] {
  const { confinement, attributes } = rights;
  const count = (name: string): number => Number(RegExp(`${name}:\\s*(\\d+)`).exec(confinement)?.[1] ?? 0);
  return [
    count("NoNewPrivs"),
    count("Seccomp"),
    count("Seccomp_filters"),
    count("Denied"),
    Number(userNamespaceOf(rights) !== FIRST_USER_NAMESPACE),
    Number(confinement === "unseen"),
    Number(/ \S/.test(attributes?.jail ?? "")),
  ];
}

function userNamespaceOf({ confinement }: Rights): string | undefined {
  return /user:\S+/.exec(confinement)?.[0];
}

function lacksGroups(a: Rights, b: Rights): boolean {
  return b.attributes?.groups.some((group) => a.attributes?.groups.includes(group) === false) ?? false;
}

function lacksCapabilities(a: Rights, b: Rights): boolean {
  const [own = [], theirs = []] = [a, b].map(({ attributes }) =>
    attributes?.capabilities.match(/\b[\da-f]{16}\b/g)?.map((mask) => BigInt(`0x${mask}`)),
  );
  return own.some((mask, index) => ((theirs[index] ?? 0n) & ~mask) !== 0n);
}
