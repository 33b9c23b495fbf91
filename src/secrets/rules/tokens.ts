import { type ByteClass, byteClass } from "../../text/bytes.js";
import { ALPHANUMERIC, BASE64, MAX_SECRET, type Rule, verdictOnRun } from "./rule.js";

const WORD = byteClass(/[\w-]/);
const DOTTED = byteClass(/[\w.-]/);
const PATH = byteClass(/[\w/-]/);
const PADDED = byteClass(/[\w+/=-]/);
/** For a prefix that an identifier could have too. */
const RANDOM = /^(?=.{0,40}\d)(?=.{0,40}[A-Z])/;
const FULL_STOP = 0x2e;

/** Kind, prefixes, the bytes that may follow, the fewest of them, and any shape that they must have. */
const TOKENS: [string, string, ByteClass, number, RegExp?][] = [
  ["github-token", "ghp_ gho_ ghu_ ghs_ ghr_", ALPHANUMERIC, 20],
  ["github-token", "github_pat_", WORD, 30],
  [
    "gitlab-token",
    "glpat- glrt- glrtr- gldt- glptt- glcbt- glft- glffct- glimt- glagent- gloas- glsoat- glwt-",
    DOTTED,
    20,
  ],
  ["npm-token", "npm_", ALPHANUMERIC, 36],
  ["pypi-token", "pypi-AgE", WORD, 40],
  ["rubygems-token", "rubygems_", ALPHANUMERIC, 48],
  ["aws-access-key", "AKIA ASIA", BASE64, 16, /^[A-Z0-9]{16}$/],
  ["google-api-key", "AIza", WORD, 35, /^.{35}$/],
  ["google-token", "ya29. GOCSPX-", DOTTED, 24],
  ["slack-token", "xoxb- xoxp- xoxa- xoxr- xoxs- xoxe- xoxo- xoxc- xapp-", WORD, 10, /^\d/],
  ["slack-webhook", "hooks.slack.com/services/ hooks.slack.com/workflows/ hooks.slack.com/triggers/", PATH, 30],
  ["discord-webhook", "discord.com/api/webhooks/", PATH, 60],
  ["stripe-key", "sk_live_ sk_test_ sk_prod_ rk_live_ rk_test_ rk_prod_ whsec_", ALPHANUMERIC, 16],
  ["api-key", "sk-", WORD, 20, /^(?:(?:ant|proj|svcacct|admin|or)-.{20}|(?=.{0,99}\d)(?:.{0,40}[-_])?[A-Za-z0-9]{20})/],
  ["api-key", "gsk_ xai- pplx-", ALPHANUMERIC, 40],
  ["huggingface-token", "hf_", ALPHANUMERIC, 34],
  ["sendgrid-key", "SG.", DOTTED, 66, /^[\w-]{22}\.[\w-]{43}/],
  ["digitalocean-token", "dop_v1_ doo_v1_ dor_v1_", ALPHANUMERIC, 64],
  ["docker-token", "dckr_pat_ dckr_oat_", WORD, 24],
  ["docker-token", "eyJhdXRocyI6", BASE64, 24],
  // A key block and a Google service account's file in base64, as Kubernetes and CI variables hold them.
  ["private-key", "LS0tLS1CRUdJTi", BASE64, 64, /^(?:BQUklW|BSU0EgUFJJV|BFQyBQUklW|BPUEVOU1NIIFBSSV)/],
  ["private-key", "ewogICJ0eXBl", BASE64, 64, /^IjogInNlcnZpY2VfYWNjb3VudC/],
  ["shopify-token", "shpat_ shpss_ shpca_ shppa_", ALPHANUMERIC, 32],
  ["vault-token", "hvs. hvb. hvr.", WORD, 24],
  ["atlassian-token", "ATATT3", PADDED, 100],
  ["sentry-token", "sntrys_ sntryu_", PADDED, 60],
  ["supabase-key", "sb_secret_ sbp_", WORD, 30, /^.{0,30}\d/],
  ["tailscale-key", "tskey-", WORD, 30, /^[a-z]{3,8}-\w{8,20}-\w{20}/],
  ["age-key", "AGE-SECRET-KEY-1", ALPHANUMERIC, 58],
  ["linear-key", "lin_api_ lin_oauth_", ALPHANUMERIC, 32],
  ["notion-token", "ntn_", ALPHANUMERIC, 40],
  ["grafana-token", "glsa_ glc_", PADDED, 32, RANDOM],
  ["1password-token", "ops_eyJ", PADDED, 100],
  ["databricks-token", "dapi", WORD, 32, /^[\da-f]{32}/],
  ["doppler-token", "dp.pt. dp.st. dp.sa. dp.ct. dp.scim. dp.audit.", DOTTED, 40],
  ["planetscale-token", "pscale_tkn_ pscale_pw_ pscale_oauth_", DOTTED, 32],
  ["postman-key", "PMAK-", WORD, 59],
  ["pulumi-token", "pul-", ALPHANUMERIC, 40],
  ["heroku-key", "HRKU-", WORD, 36],
  ["fly-token", "fo1_ fm2_", PADDED, 43, RANDOM],
  ["square-token", "sq0atp- sq0csp-", WORD, 22],
  ["brevo-key", "xkeysib-", WORD, 64],
  ["artifactory-token", "AKCp", ALPHANUMERIC, 69, /^.{69}$/],
  ["tavily-key", "tvly-", WORD, 32, RANDOM],
  ["new-relic-key", "NRAK- NRAA- NRIQ- NRII-", WORD, 27],
  ["sourcegraph-token", "sgp_", WORD, 40, /^.{0,24}[\da-f]{40}$/],
  ["telegram-token", "api.telegram.org/bot", byteClass(/[\w:-]/), 40],
  ["teams-webhook", "office.com/webhook", byteClass(/[\w/@-]/), 100],
  ["openshift-token", "sha256~", WORD, 43],
  // The header stops short of another token's start, so that a run of those is not read over and over.
  ["jwt", "eyJ", DOTTED, 24, /^(?=[\w-]{8})[A-Za-z0-9]*(?:[-_](?!eyJ)[A-Za-z0-9]*)*\.ey[\w-]{4,}\.[\w-]{8}/],
];

/** Tokens that their issuer gives a prefix. */
export const TOKEN_RULES = TOKENS.flatMap(([kind, prefixes, body, fewest, shape]) =>
  prefixes.split(" ").map(
    (prefix): Rule => ({
      kind,
      prefix: Buffer.from(prefix),
      startsWord: true,
      judge(hay, start, after) {
        let end = hay.endOfRun(after, body, MAX_SECRET);
        // A full stop after a token ends the sentence.
        if (end < hay.length) while (end > after && hay.bytes[end - 1] === FULL_STOP) end--;
        return verdictOnRun(hay, start, end, end - after >= fewest && (shape?.test(hay.text(after, end)) ?? true));
      },
    }),
  ),
);
