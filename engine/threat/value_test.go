package threat

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"
)

// settings holds lines of real formats, in which ‹…› marks what must be masked.
var settings = []string{
	"postgres://app:‹Tr0ub#4dor›@db/x", "mysql://me@srv:‹p@ss/w?rd›@db:3306/x", "https://‹" + random(32) + "›@example.com/1",
	"X_PASSWORD=‹Tr0ub&4dor›", "SECRET_KEY=‹a1(b2c3)d4,e5›\nDEBUG=1", "DB_PASS=‹hunter›", "MYSQL_PWD=‹<x9;y>z›", "ROOT_PW=‹*a1b2›",
	"db:\n  POSTGRES_PASSWORD: ‹word›\n  POSTGRES_DB: shop", "A=1\nMAIL_PASSWORD=‹abcd efgh ijkl› # the app's\nB=2",
	"SECRET_KEY_BASE=‹0a1b2c3d4e›", "API_KEY_2=‹0a1b2c3d4e›", "MAPS_KEY: ‹0a1b2c3d4e›", "signing_key = \"‹0a1b2c3d4e›\"",
	`password = "‹a \"b\" c; d›" # note`, `password: '‹it''s (mine)›'`, "password = \"\"\"\n‹one two›\n‹three›\"\"\"\nport = 1",
	"a:\n  password: |-\n    ‹one: two›\n\n    ‹three›\n  port: 1", "a:\n  password:\n    ‹hunter›\n  port: 1",
	"- name: DB_PASSWORD\n  value: ‹hunter›\n- name: B", `{"name":"DB_PASS","value":"‹a b c›"}`,
	"ENV DB_PASSWORD ‹hunter›", "PASSWORD: ${DB_PASSWORD:-‹hunter›}", `- "DB_PASS=‹a&b;c›"`, "[db]\npassword = ‹two words›\nport = 1",
	"Server=db;Pwd=‹a&b c›;User Id=app", "AccountName=a;AccountKey=‹" + random(20) + "==›;EndpointSuffix=b",
	"host=db password=‹hunter› port=1",
	"<password>‹a b&amp;c›</password>", `define('DB_PASSWORD', '‹a b;c›');`, "machine a login me password ‹hunter›", "requirepass ‹hunter›",
	"app:‹Tr0ub#4dor›@tcp(db)/x", "curl -u me:‹Tr0ub#4dor› x", "x?sv=1&sig=‹a1%2Bb2c3d4›&sp=r", `["--password", "‹hunter›"]`,
	"//example.com/:_auth=‹YTpiYzEyMw==›", "12:  password: ‹hunter›", "CREATE ROLE a PASSWORD '‹a b c›';",
	"https://hooks.slack.com/services/‹T01/B02/" + random(24) + "›", "Cookie: ‹id=a1b2c3; theme=dark›",
	"mysql -uroot -p‹ZQ14xw9kk› shop", "mysqldump -h db -P3306 -p'‹a b;c›' shop", "mariadb-dump -p‹hunter›",
	"SENTRY_DSN=https://‹ZQ24xw9kk›@o1.example/1", `init(dsn="https://‹abc›@o1.example/1")`,

	"mysql -uroot -p shop", "docker run --name mysql -p3306:3306 x", "mysql shop; mkdir -pv x", "https://me@example.com/a.git",
	"--- PASS: TestName (0.00s)", "PWD=/home/me\nOLDPWD=/home", "bypass=enabled", "sort_key: created_at", "TOKEN_FILE=/run/token",
	"PASSWORD=${DB_PASSWORD}", "TOKEN=$GITHUB_TOKEN", "password: {{ vault.password }}", "password: <your password>", "API_KEY: not set",
	"connect(password=password, port=1)", "password = input(\"Password: \")", "invalid password: please retry", "if password == other {",
	"self.password = password", "add(\"PASSWORD=\"+word)\nnext()", "expect(['password:'])\nnext()",
	"secret:\n  secretName: tls", "docker run -u 1000:100000 x", "postgres://app:${PASSWORD}@db", `{"password":null,"secret":{"a":1}}`,
}

func TestValuesAreMaskedToTheirEnd(t *testing.T) {
	scanner := plainScanner()
	for _, shape := range settings {
		text, want, _ := split(shape)
		for depth := range 4 {
			if got := scanner.Mask(text); got != want {
				t.Errorf("depth %d:\n got %s\nwant %s", depth, got, want)
				break
			}
			text, want = string(payload(text)), string(payload(want))
		}
	}
}

func TestAValueHidesNoCommand(t *testing.T) {
	for _, shape := range []string{
		"PASSWORD=‹abcd›;reboot", "PASSWORD=‹abcd›&&rm -r x", "PASSWORD=‹abcd› make a b c\nls", `PASSWORD="‹abcd›$(rm x)"`,
		"echo 'password=\"‹abcd'›; rm x; echo '\"'", "echo password: |\n  rm x", "echo a://b:c;reboot;@d", "echo 'X_PASSWORD=‹Tr0ub&4dor›' >.env",
	} {
		text, want, _ := split(shape)
		var got struct{ Command string }
		arguments, _ := json.Marshal(map[string]string{"command": text})
		if err := json.Unmarshal([]byte(plainScanner().Mask(string(arguments))), &got); err != nil || got.Command != want {
			t.Errorf("got %q, want %q (%v)", got.Command, want, err)
		}
	}
}

// A format writes NAME and VALUE as one kind of file does. Its values may hold any printable character but those in excluded.
type format struct {
	template, excluded string
	escapes            *strings.Replacer
}

var (
	asIs         = strings.NewReplacer()
	doubleQuoted = strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	formats      = []format{
		{"A=1\nNAME=VALUE\nB=2\n", ` "'`, asIs},
		{"NAME=VALUE", ` "'`, asIs},
		{"A=1\r\nexport NAME=VALUE\r\n", ` "'`, asIs},
		{"A=1\nNAME=\"VALUE\"\n", "", doubleQuoted},
		{"export NAME='VALUE'\n", `\`, strings.NewReplacer("'", `'\''`)},
		{"db:\n  environment:\n    NAME: VALUE\n    B: 2\n", `"'#`, asIs},
		{"db:\n  environment:\n    - NAME=VALUE\n", ` "'`, asIs},
		{"db:\n  NAME: 'VALUE'\n", `\`, strings.NewReplacer("'", "''")},
		{"db:\n  NAME: >-\n    VALUE\n    VALUE\n  b: 2\n", `"`, asIs},
		{"env:\n- name: NAME\n  value: \"VALUE\"\n", "", doubleQuoted},
		{"[db]\nNAME = \"VALUE\"\n", "", doubleQuoted},
		{"[db]\nNAME = '''\nVALUE\nVALUE'''\n", `'"\`, asIs},
		{"[db]\nNAME = VALUE\n", `"'#`, asIs},
		{`{"db":{"NAME":"VALUE","b":2}}`, "", doubleQuoted},
		{"FROM a\nENV NAME=\"VALUE\" B=2\n", "", doubleQuoted},
		{"Server=db;NAME=VALUE;Port=1", ` "';=\`, asIs},
		{"https://example.com/?a=1&NAME=VALUE&b=2", ` "'&=\`, asIs},
		{"URL=postgres://app:VALUE@db:5432/x\n", ` "\`, asIs},
		{"<db><NAME>VALUE</NAME></db>", `"'<\`, asIs},
	}
	secretNames = strings.Fields(`DB_PASSWORD DB_PASS DB_PWD PGPASSWORD SECRET_KEY SECRET_KEY_BASE JWT_SECRET APP_KEY GITHUB_TOKEN
		AWS_SECRET_ACCESS_KEY NEO4J_AUTH AUTH_SALT GITHUB_PAT PASSWORD_2 password passphrase client_secret secretKey apiKey api-key
		private_key smtp_pass dbPass accessToken spring.datasource.password credentials`)
)

// traces are letters and digits that no format or name has.
const traces = "ZQ7z9q"

// randomSecret returns printable characters. Every second one is among traces, so that any part of it can be noticed.
func randomSecret(source *rand.Rand, excluded string) string {
	var secret []byte
	for size := 12 + source.IntN(60); len(secret) < size; {
		c := byte(' ' + source.IntN(95))
		if strings.IndexByte(excluded, c) < 0 && (len(secret) > 0 || c != ' ') {
			secret = append(secret, c, traces[source.IntN(len(traces))])
		}
	}
	return string(secret)
}

func TestNoPartOfARandomSecretSurvives(t *testing.T) {
	scanner := plainScanner()
	source := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		f := formats[source.IntN(len(formats))]
		name := secretNames[source.IntN(len(secretNames))]
		text := strings.NewReplacer("NAME", name, "VALUE", f.escapes.Replace(randomSecret(source, f.excluded))).Replace(f.template)
		for range source.IntN(4) {
			text = string(payload(text))
		}
		// The key in front shrinks when it is masked, so the preview reaches the end of what Preview has read.
		padded := "ghp_" + strings.Repeat("a", 200) + "\n" + text
		for _, shown := range []string{scanner.Mask(text), scanner.Preview([]byte(padded), 77+source.IntN(len(text)+1))} {
			if strings.ContainsAny(shown, traces) {
				t.Errorf("a part survives:\n%s\n%s", text, shown)
			}
		}
	}
}
