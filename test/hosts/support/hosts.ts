// How each real host is pointed at the scripted model, started headless, and asked to run a command.

export const PORT = 8471;
const URL = `http://127.0.0.1:${PORT}`;
const KEY = "made-up-key";
const json = (value) => `${JSON.stringify(value, null, 2)}\n`;

export const hosts = {
  claude: {
    files: (settings = { permissions: { allow: ["Bash"] } }) => ({ ".claude/settings.json": json(settings) }),
    env: { ANTHROPIC_BASE_URL: URL, ANTHROPIC_API_KEY: KEY, CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1" },
    argv: ["claude", "--permission-mode", "default", "-p", "Go."],
    shell: (command, more) => ["Bash", { command, ...more }],
    exec: "mcp__hawser__exec",
  },
  codex: {
    files: (settings = 'sandbox_mode = "danger-full-access"') => ({
      ".codex/config.toml": `model = "scripted"
model_provider = "scripted"
${settings}

# The tests' model
[model_providers.scripted]
name = "scripted"
base_url = "${URL}/v1"
wire_api = "responses"
`,
    }),
    env: {},
    argv: ["codex", "exec", "--skip-git-repo-check", "Go."],
    shell: (cmd, more) => ["exec_command", { cmd, yield_time_ms: 30_000, ...more }],
    exec: "mcp__hawser.exec",
  },
  gemini: {
    files: (settings = { tools: { allowed: ["run_shell_command"] } }) => ({
      ".gemini/settings.json": json({
        security: { auth: { selectedType: "gemini-api-key" }, folderTrust: { enabled: false } },
        privacy: { usageStatisticsEnabled: false },
        general: { enableAutoUpdate: false },
        model: { name: "gemini-2.5-pro", disableLoopDetection: true },
        ...settings,
      }),
    }),
    env: { GOOGLE_GEMINI_BASE_URL: URL, GEMINI_API_KEY: KEY },
    argv: ["gemini", "-p", "Go."],
    shell: (command, more) => ["run_shell_command", { command, ...more }],
    exec: "mcp_hawser_exec",
  },
  opencode: {
    files: (settings = {}) => ({
      ".config/opencode/opencode.json": json({
        $schema: "https://opencode.ai/config.json",
        model: "anthropic/scripted",
        provider: { anthropic: { options: { baseURL: `${URL}/v1`, apiKey: KEY }, models: { scripted: {} } } },
        ...settings,
      }),
    }),
    env: { OPENCODE_DISABLE_MODELS_FETCH: "1", OPENCODE_DISABLE_AUTOUPDATE: "1", npm_config_offline: "true" },
    argv: ["opencode", "run", "Go."],
    shell: (command, more) => ["bash", { command, description: "A command", ...more }],
    exec: "hawser_exec",
  },
  pi: {
    files: (settings = {}) => ({
      ".pi/agent/settings.json": json({ defaultProvider: "scripted", defaultModel: "scripted", ...settings }),
      ".pi/agent/models.json": json({
        providers: { scripted: { baseUrl: URL, api: "anthropic-messages", apiKey: KEY, models: [{ id: "scripted" }] } },
      }),
    }),
    env: { PI_OFFLINE: "1" },
    argv: ["pi", "-p", "Go."],
    shell: (command, more) => ["bash", { command, ...more }],
  },
};
