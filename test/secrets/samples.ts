// Texts with a made-up secret between « and », and texts with none.

export const PASSWORD = "Vt7rKq2mXw9zLb4d";
const HEX = "9f3c1e7ab2d84c60a5e1f08d7b3c9a42";
const fill = (lines) =>
  lines
    .trim()
    .split("\n")
    .map((line) => line.replaceAll("⏎", "\n").replaceAll("«»", `«${PASSWORD}»`).replaceAll("«hex»", `«${HEX}»`));

export const NAMED = fill(String.raw`
DB_PASSWORD=«»
export DB_PASSWORD="«»" # production
DB_PASSWORD=«k9#Lq$2(w!Zr;T7»
DB_PASSWORD='«k9#Lq"2(w!Zr;T7»'
DB_PASSWORD=«Summer2024!»
DB_PASSWORD=«aB3(xY7)kL9[mN2]»
DB_PASSWORD=«7fK2;p9=zL4xV8m»
DB_PASSWORD=«Xk4m'Q9v\Rz2"LpW7tB»
  password: «Xk4mQ9vRz2Lp&w7=tB3xZq»
access_token=«»&scope=repo
{"password": "«gCVfy{{7nLXZ3(?h[a-FVp»"}
DB_PASSWORD_PROD=«Summer2024!»
PASSCODE=«»⏎REDISPASS=«»⏎ADMINPW=«»⏎rootpw «hunter22»⏎encryptionkey=«hex»
password: &shared «»
password = """«»"""
var password string = "«»"
char password[] = "«»";
"db_password": {⏎  "sensitive": true,⏎  "type": "string",⏎  "value": "«»"⏎}
"Name": "/prod/db",⏎"Type": "SecureString",⏎"Value": "«»"
DB_DSN=app:«»@tcp(db:3306)/main
  id_rsa: «LS0tLS1CRUdJTiBPUEVOU1NIIFBSSVZBVEUgS0VZLS0tLS0KVnQ3cktxMm1Ydzl6TGI0ZFZ0N3JLcTJtWHc5eg==»
GCP_ACCOUNT=«ewogICJ0eXBlIjogInNlcnZpY2VfYWNjb3VudCIsCiAgInByaXZhdGVfa2V5IjogIlZ0N3JLcTJtWHc5ekxiNGQifQ==»
.env:3:DB_PASSWORD=«hunter22»
+DB_PASSWORD=«»
declare -x API_TOKEN="«»"
SECRET_KEY_BASE=«hex»
STRIPE_KEY=«hex»
TOKEN_PROD=«hex»
db:⏎  password: «»⏎  port: 5432
  password: «Summer2024»
  secret: |⏎    «»
- name: DB_PASSWORD⏎  value: "«»"
{"name":"DB_PASSWORD","value":"«»"}
{"user":"app","password":"«»","port":1}
{"password": "«a\"k9Lq2wZrT7»"}
"{\"password\":\"«»\"}"
{"X-Auth-Token":["«»"]}
{ token: «», user: me }
[client]⏎password = «»
machine example.org login me password «»
machine example.org⏎  login me⏎  password «hunter22»
db.example:5432:main:app:«»
*:*:*:app:«»
db.example:15432:*:app:«hunter22»
  user:⏎    token: «hex»
"auth": "«bWU6VnQ3cktxMm1Ydzl6TGI0ZA==»"
datadog_api_key = "«hex»"
"mailgunToken": "«key-9f3c1e7ab2d84c60a5e1f08d7b3c9a42»"
const apiKey: string = "«»";
const API_KEY =⏎  "«»";
'password' => '«»',
headers.set("X-Token", "«»")
const key = process.env.API_KEY ?? "«»";
variable "api_token" {⏎  default = "«»"⏎}
config.facebook.key = "«hex»"
Unseal Key 1: «»
DB_PASSWORD=«hunter2»
DB_PASSWORD=«correct-horse-battery-staple»
password: ${"$"}{DB_PASSWORD:-«»}
<Pass encoding="base64"><![CDATA[«»]]></Pass>
login failed for user:me, password:«dipPr17Gg!» from 10.0.0.1
user=me,pwd=«hunter22»
define('DB_PASSWORD', '«hunter22»');
define('AUTH_KEY',    '«q8>Zk!w2V#m_R7@x pL4^cN9&tB1*hY6+dF3=sJ5~gK0%uE8;aW2:iO7»');
<key>password</key>⏎  <string>«»</string>
│ API_TOKEN │ «» │
password | «»
  .dockerconfigjson: «eyJhdXRocyI6eyJyIjp7ImF1dGgiOiJiV1U2Vm5RMyJ9fX0=»
DB_PASSWORD=«Grüße2024!»
setPassword("«»")
<password>«»</password>
<add key="Password" value="«»" />
Server=db;Pwd=«»;Encrypt=true
ENV API_TOKEN «»
The API key: «».
ALTER USER app PASSWORD '«hunter22»';
CREATE USER app IDENTIFIED BY '«hunter22»';
mysql --password=«» main
login --password «hunter22» --verbose
deploy --api-key «hex»
mysql -u root -p«» main
sshpass -p '«»' ssh host
docker login -u me -p «» registry
redis-cli -a «» ping
curl -u me:«» https://example.org
curl -s \⏎  --user "me:«hunter22»" https://example.org
curl -u «»: https://example.org
https://example.org/?access_token=«»&page=2
https://example.org/?a=1&key=«hex»
https://example.org/a.zip?X-Amz-Signature=«hex»
Cookie: a=1; sessionid=«hex»; b=2
https://«hex»:x-oauth-basic@example.org/a.git
https://«hex»@example.org/a.git
https://x-access-token:«»@example.org/a.git
«glcbt-64_Vt7rKq2mXw9zLb4dVt7r»
«hvb.AAAAAQVt7rKq2mXw9zLb4dVt7rKq2mXw9zLb4d»
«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»
«dor_v1_9f3c1e7ab2d84c60a5e1f08d7b3c9a429f3c1e7ab2d84c60a5e1f08d7b3c9a42»
«rk_prod_Vt7rKq2mXw9zLb4dVt7r»
`);

export const HARMLESS = fill(`
postgres://user:pass@localhost postgres://user:password@host postgres://postgres:postgres@db
://$user:$password@ ://%v:%v@ ://{user}:{password}@host ://USER:PASSWORD@host ://me:your-password@host
Authorization: Bearer test-token
headers = { Authorization: "Bearer my-secret-token" }
DB_PASSWORD=changeme API_TOKEN=your-token-here SECRET=xxxxxxxxxxxx TOKEN=$GITHUB_TOKEN
password: "{{ vault_db_password2 }}"
DB_PASSWORD=⏎S3_BUCKET2=b4ckups-2024x
password = request.form["password"]
const token = jwt.sign(payload2, x509Key);
this.secretKey = crypto.randomBytes(32).toString("hex");
token = b64decode(v2Token)
password: Uint8Array
Authorization: Bearer undefined⏎Authorization: Bearer null
/etc/passwd:1:root:x:0:0:root:/root:/bin/bash
"generate-password": "workspace:^1.7.0"
RESET_PASSWORD: '@@auth/RESET'
password: projects/123/secrets/db/versions/1
fastcgi_pass: php-fpm:9000⏎render_pass = gbuffer01
docker run --name mongodb -p 27017:27017/tcp mongo
token: "[a-zA-Z0-9]{8}-[a-fA-F0-9]{4}"
dsn = "mysql:host=db;user=me@example.org" DSN=root:root@tcp(db)/main
  ca.crt: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tClZ0N3JLcTJtWHc5ekxiNGRWdDdyS3EybVh3OXpMYjRkVnQ3cg==
{"password": "パスワードは8文字以上です", "token": "Jeton-d’accès-expiré"}
log("password="+x9.pw1+"&token="+q7z.k2j+"!")
function f(password: bytes32, pwd=/tmp/tmp.Vt7rKq2mXw) PWD=/Vt7rKq2mXw9z
<a href="#digest-keylen-callback"><code>crypto.pbkdf2()</code></a>
;je.readToken=function(){this.x2=!0;try{this.y3()}}
socks5h://<username>:<password>@proxy-host2 https://abc:xyz@example.org
password: user.sha256Pwd,
e.token=t.a||n.b,e.secret=r?i.x1:o.y2,e.apiKey=0===n?q9:z7
"jsonwebtoken": "^9.0.2-rc1.x7", "js-tokens": "npm:js-tokens@4.0.0"
TLS_KEY=/etc/ssl/k8s/x509-v2.key TOKEN_URL=https://a1b2c3d4e5.example.org/oauth2
secretName: web-tls-7f9c5d8b6-x2k4q
cache_key=9f3c1e7ab2d84c60a5e1f08d7b3c9a42 "key": "9f3c1e7ab2d84c60a5e1f08d7b3c9a42"
"NextToken": "Vt7rKq2mXw9zLb4dVt7r", PublicKeyToken=b77a5c561934e089
PUBLIC_KEY=Vt7rKq2mXw9zLb4dVt7r token_id: 9f3c1e7ab2d84c60a5e1f08d7b3c9a42
--- PASS: TestLogin123 (0.00s)⏎PASS test/e2e/a1b2c3.test.ts
#define FLASH_UNLOCK_KEY 0x45670123CDEF89AB
"password": "Must have 8 characters"
image: registry.example/auth:9f3c1e7ab2d84c60a5e1
arn:aws:secretsmanager:eu-west-1:1:secret:db-Vt7rKq2mXw9z
docker run -u 1000:1000 -p 8080:80 img; mkdir -p a1b2c3d4e5f6; date -u +%H:%M:%S
mysql -u root -p main2024; psql -h db -p 5432
src/a.ts:5432:case:x:y 2001:5432:ab:cd:ef01:2a
session_id=9f3c1e7ab2d84c60a5e1f08d7b3c9a42
ssh://deploy-bot-production@example.org https://9f3c1e7ab2d84c60a5e1f08d7b3c9a42.example.org/
`);

export const unmarked = (sample) => sample.replace(/[«»]/g, "");
