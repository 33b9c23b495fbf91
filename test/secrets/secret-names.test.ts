import { expect, test } from "vitest";
import { isSecretName } from "../../src/secrets/secret-names.js";

test("knows the names of secrets", () => {
  const names = `GITHUB_TOKEN AWS_SECRET_ACCESS_KEY OPENAI_API_KEY PGPASSWORD MYSQL_PWD DB_PASS SECRET_KEY_BASE apiKey
    npm_config__authToken client_secret API_KEY_2 TOKEN_PROD STRIPE_KEY SLACK_WEBHOOK_URL`.split(/\s+/);
  expect(names.filter((name) => !isSecretName(name))).toEqual([]);
});

test("leaves names alone that only resemble them, or tell where a secret is", () => {
  const names =
    `TOKENIZERS_PARALLELISM SSH_KEY_PATH SSH_AUTH_SOCK PWD OLDPWD PATH GIT_AUTHOR_NAME GIT_ASKPASS XAUTHORITY
    MAX_TOKENS KEYBOARD MONKEY TOKEN_FILE PASSWORD_STORE_DIR GOOGLE_APPLICATION_CREDENTIALS SSH_PUBLIC_KEY
    GIT_CONFIG_KEY_0 OAUTH_TOKEN_URL`.split(/\s+/);
  expect(names.filter(isSecretName)).toEqual([]);
});
