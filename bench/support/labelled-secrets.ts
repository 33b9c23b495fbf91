// Files, commands and output that hold secrets, as programs write them. Model-labelled, and written before the rules
// that they measure. Do not fit a rule to a sample here: add the case to test/secrets, and leave this as it is.
import { createHash } from "node:crypto";

/** `«shape»` stands for a made-up secret of that shape. */
const SAMPLES = String.raw`
POSTGRES_PASSWORD=«alnum»
export TWILIO_AUTH_TOKEN="«hex32»"
NEXTAUTH_SECRET='«base64»'
APP_KEY=base64:«base64»
SECRET_KEY_BASE=«hex64»
SMTP_PASS=«lower»
ALGOLIA_ADMIN_KEY=«hex32»
ADMIN_PASSWORD=«human»
REDIS_URL=rediss://default:«alnum»@cache.internal:6380
SENTRY_DSN=https://«hex32»@o12.ingest.example/45
JWT_SECRET_PREVIOUS=«url64» # rotate in May
declare -x HEROKU_API_KEY="«uuid»"
set -gx LINODE_TOKEN «hex64»
ENV MAVEN_PASSWORD «alnum»
ARG NPM_AUTH=«base64»
Environment="GRAFANA_PASSWORD=«symbols»"
    - MYSQL_ROOT_PASSWORD=«human»
      RABBITMQ_DEFAULT_PASS: «alnum»
  password: "«symbols»"
  client_secret: «url64»
  bindPW: «alnum»
  - name: DATABASE_PASSWORD⏎    value: «alnum»
kind: Secret⏎data:⏎  db-password: «base64»
users:⏎- name: admin⏎  user:⏎    token: «hex64»
github.com:⏎    oauth_token: «hex40»
  encryption_key: >-⏎    «base64»
:rubygems_api_key: «hex32»
{"auths":{"registry.internal":{"auth":"«base64»"}}}
{"access_token":"«url64»","token_type":"bearer","refresh_token":"«url64»"}
  "appId": "app-1",⏎  "password": "«symbols»",
{"Name": "/prod/db/password", "Type": "SecureString", "Value": "«alnum»"}
"SecretString": "{\"username\":\"app\",\"password\":\"«alnum»\"}"
        "Env": ["PATH=/bin", "MINIO_SECRET_KEY=«alnum»"],
{'user': 'svc', 'passwd': '«human»'}
{ consumerSecret: '«alnum»', timeout: 5000 }
[client]⏎password = «alnum»
[pypi]⏎username = me⏎password = «symbols»
[Interface]⏎PrivateKey = «base64»
[registry]⏎token = "«alnum»"
spring.datasource.password=«human»
signing.keyPassword=«alnum»
<server><id>nexus</id><password>«symbols»</password></server>
<add key="SendGridApiKey" value="«url64»" />
<Resource name="jdbc/main" username="app" password="«alnum»"/>
Server=db;Database=app;User Id=sa;Password=«human»;Encrypt=true
host=db port=5432 user=app password=«alnum» sslmode=require
jdbc:mysql://db/app?user=app&password=«alnum»
machine api.example login me password «hex40»
machine git.example⏎  login me⏎  password «alnum»
db.internal:5432:app:app_rw:«alnum»
*:*:*:postgres:«human»
requirepass «alnum»
protocol=https⏎host=git.example⏎username=me⏎password=«url64»
origin	https://«hex40»@git.example/a/b.git (fetch)
origin	https://oauth2:«alnum»@git.example/a/b.git (push)
define('DB_PASSWORD', '«symbols»');
    'secret' => '«alnum»',
SECRET_KEY = 'django-insecure-«symbols»'
os.environ["WANDB_API_KEY"] = "«hex40»"
const apiSecret: string = "«base64»";
	authToken := "«hex32»"
private static final String ACCESS_TOKEN = "«url64»";
dataSource.setPassword("«alnum»");
client = Client(api_key="«uuid»")
  master_password = "«symbols»"
CREATE USER app WITH PASSWORD '«alnum»';
CREATE USER 'app'@'%' IDENTIFIED BY '«human»';
curl -u deploy:«alnum» https://ci.example/api
curl -H "PRIVATE-TOKEN: «alnum»" https://git.example/api/v4
curl -H 'Authorization: Bearer «url64»' https://api.example
curl 'https://api.example/data?q=1&appid=«hex32»'
curl -d 'grant_type=client_credentials&client_secret=«url64»' https://id.example
mysql -h db -u root -p«alnum» app
docker login -u me -p «alnum» registry.internal
kubeadm join 10.0.0.1:6443 --token «lower»
helm install db chart --set auth.rootPassword=«alnum»
java -Djavax.net.ssl.keyStorePassword=«human» -jar app.jar
aws configure set aws_secret_access_key «base64»
> Cookie: theme=dark; sessionid=«hex32»
< X-Auth-Token: «hex32»
GET /v1/items?api_key=«hex32»&page=2 HTTP/1.1
https://store.blob.example/a.zip?sv=2022-11-02&sp=r&sig=«url64»
    http://127.0.0.1:8888/lab?token=«hex40»
[Note] [Entrypoint]: GENERATED ROOT PASSWORD: «alnum»
Using generated security password: «uuid»
Unseal Key 1: «base64»
Your new API key is «alnum»
token                «alnum»⏎token_duration       768h
level=debug msg="connecting" user=app secret=«hex32»
User name,Password⏎deploy,«symbols»
`;

const LOWER = "abcdefghijklmnopqrstuvwxyz";
const ALPHANUMERIC = `${LOWER}${LOWER.toUpperCase()}0123456789`;
const WORDS = ["Harbour", "tulip", "Granite", "marmot", "Velvet", "Orchard", "falcon"];

const from = (alphabet: string, noise: Buffer, length: number): string =>
  [...noise.subarray(1, 1 + length)].map((byte) => alphabet[byte % alphabet.length]).join("");

const SHAPES: Record<string, (noise: Buffer, roll: number) => string> = {
  alnum: (noise, roll) => from(ALPHANUMERIC, noise, 12 + (roll % 21)),
  lower: (noise) => from(LOWER, noise, 16),
  symbols: (noise, roll) => from(`${ALPHANUMERIC}!#$%*+-=?@^_~()`, noise, 12 + (roll % 13)),
  hex32: (noise) => noise.toString("hex", 0, 16),
  hex40: (noise) => noise.toString("hex", 0, 20),
  hex64: (noise) => noise.toString("hex", 0, 32),
  uuid: (noise) => noise.toString("hex", 0, 16).replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-"),
  base64: (noise) => noise.toString("base64", 0, 32),
  url64: (noise) => noise.toString("base64url", 0, 30),
  human: (noise, roll) => `${WORDS[roll % WORDS.length]}${noise.readUInt16LE(1) % 2030}${from("!#_", noise, roll % 2)}`,
};

export interface Labelled {
  text: string;
  secrets: string[];
}

/** Each sample `rounds` times, with other secrets each time. */
export function labelledSecrets(rounds: number): Labelled[] {
  let count = 0;
  const fill = (sample: string): Labelled => {
    const secrets: string[] = [];
    const text = sample.replaceAll("⏎", "\n").replace(/«(\w+)»/g, (_, shape: string) => {
      const noise = createHash("sha512").update(String(count++)).digest();
      secrets.push(SHAPES[shape]?.(noise, noise.readUInt8(63)) ?? shape);
      return secrets.at(-1) as string;
    });
    return { text: `${text}\n`, secrets };
  };
  return Array.from({ length: rounds }, () => SAMPLES.trim().split("\n").map(fill)).flat();
}
