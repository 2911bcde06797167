package protect

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

var (
	secretNames = strings.Fields(`.env .envrc .dev.vars .netrc _netrc .pgpass .pypirc .git-credentials .htpasswd`)
	// genericNames are also given to files that hold no secret, such as the translations of a sign-in page.
	genericNames = strings.Fields("credentials.json secrets.json secrets.toml secrets.yaml secrets.yml")
	// clientSettings are where AI clients keep a project's settings, which may spell out the keys of servers.
	clientSettings = strings.Fields(`.mcp.json .cursor/mcp.json .vscode/mcp.json .roo/mcp.json .kiro/settings/mcp.json .codex/config.toml
		.gemini/settings.json .qwen/settings.json .zed/settings.json .claude/settings.json .claude/settings.local.json
		opencode.json opencode.jsonc`)
	secretExtensions = strings.Fields(".env .p12 .pfx .p8 .ppk .jks .keystore .tfstate")
	// harmlessWords mark a name as that of a template, or of code or documents about secrets, as in .env.example and .env.d.ts.
	harmlessWords = strings.Fields(`example examples sample template tmpl tpl dist default defaults schema pub
		md js mjs cjs ts go py rb process meta`)
	// publicWords tell a certificate or a public key from a private one, where there is no content to tell by.
	publicWords = strings.Fields("cert certs certificate cacert crt ca chain fullchain bundle public pubkey csr dhparam")
	sshKeys     = strings.Fields("id_rsa id_dsa id_ecdsa id_ed25519")
	cloudKeys   = strings.Fields("client_secret service-account service_account serviceaccount")
	// typicalSecrets has one name of each sort that the lists above do not spell out.
	typicalSecrets = strings.Fields(`.env.local .env.production .env.development .env.test .env.staging prod.env .npmrc key.pem
		server.key service-account.json client_secret.json`)
)

// IsSecretFile reports whether a path is one in which projects keep secrets, such as .env or a private key.
// Named is the path as it was given, and resolved is where that leads. The file need not exist.
func (s *Set) IsSecretFile(named, resolved string) bool {
	return s.isSecret(named, resolved, identify(resolved))
}

// IsSecretName reports whether a file's name alone marks it as a secret file.
func IsSecretName(name string) bool { return holdsSecrets(fold(name), "") }

func (s *Set) isSecret(named, resolved string, file identity) bool {
	if file.exists && !file.isFile { // Python's virtual environments are often called .env.
		return false
	}
	name, target := fold(s.Plain(named)), fold(s.Plain(resolved))
	if holdsSecrets(target, resolved) || name != target && holdsSecrets(name, resolved) {
		return true
	}
	for dir := resolved; file.hasOtherNames && dir != filepath.Dir(dir); {
		dir = filepath.Dir(dir)
		if identify(filepath.Join(dir, ".env")).id == file.id || identify(filepath.Join(dir, ".env.local")).id == file.id {
			return true
		}
	}
	return false
}

// holdsSecrets judges a file by a folded spelling of its path. It looks into the file at path if public files have such a name too.
func holdsSecrets(spelling, path string) bool {
	for _, backup := range [...]string{"~", ".bak", ".backup", ".old", ".orig"} {
		spelling = strings.TrimSuffix(spelling, backup)
	}
	name := filepath.Base(spelling)
	startsWith := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
	hasWord := func(words []string) bool {
		parts := strings.FieldsFunc(name, func(char rune) bool { return char == '.' || char == '-' || char == '_' })
		return slices.ContainsFunc(parts, func(part string) bool { return slices.Contains(words, part) })
	}
	switch extension := filepath.Ext(name); {
	case startsWith(":"): // This is a git pathspec, such as :!.env.
		return false
	case slices.Contains(secretNames, name), slices.Contains(secretExtensions, extension),
		startsWith(".env."), startsWith(".env-"), startsWith(".env_"), startsWith(".dev.vars."),
		extension == ".json" && slices.ContainsFunc(cloudKeys, startsWith):
		return !hasWord(harmlessWords)
	case slices.Contains(genericNames, name):
		return hasSetting(name, path, couldBeSecret)
	case isClientSettings(spelling):
		return identify(path).isFile && hasSetting(name, path, isLiteralSecret)
	case name == ".npmrc":
		head, _ := readHead(path)
		return bytes.Contains(head, []byte("_auth")) || bytes.Contains(head, []byte("_password"))
	case extension == ".pem", extension == ".key", extension == "" && startsWith("id_"):
		head, ok := readHead(path)
		usuallyPrivate := !hasWord(harmlessWords) && !hasWord(publicWords) && (extension != "" || slices.ContainsFunc(sshKeys, startsWith))
		if !ok || !bytes.Contains(head, []byte("-----BEGIN ")) {
			return usuallyPrivate
		}
		return bytes.Contains(head, []byte("PRIVATE KEY"))
	}
	return false
}

func isClientSettings(path string) bool {
	path = filepath.ToSlash(path)
	return slices.ContainsFunc(clientSettings, func(file string) bool {
		dir, ok := strings.CutSuffix(path, file)
		return ok && (dir == "" || strings.HasSuffix(dir, "/"))
	})
}

// maxHeadSize is how much of a file is looked at. A private key may follow a chain of certificates.
const maxHeadSize = 256 << 10

func readHead(path string) (head []byte, ok bool) {
	if !identify(path).isFile {
		return nil, false
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, false
	}
	defer file.Close()
	head, err = io.ReadAll(io.LimitReader(file, maxHeadSize))
	return head, err == nil
}

// aimsAtSecrets reports whether the last name of a simplified pattern could single out a secret file. A search for *.go or for
// everything does not, and so its tree is not walked.
func aimsAtSecrets(pattern string) bool {
	literal := strings.NewReplacer("*", "", "?", "x").Replace(pattern)
	names := slices.Concat(secretNames, genericNames, clientSettings, sshKeys, typicalSecrets)
	return !isBroad(pattern) && (holdsSecrets(fold(literal), "") ||
		slices.ContainsFunc(names, func(name string) bool { return matches(pattern, filepath.Base(name)) }))
}

// SecretsMatching lists the secret files at any depth below a resolved directory that a filter such as *.pem singles out.
// Complete is false if the tree is too large to search.
func (s *Set) SecretsMatching(dir, filter string) (secrets []string, complete bool) {
	search := expansion{list: listDirectory, visit: func(path string) {
		if resolved := Resolve(path); s.IsSecretFile(path, resolved) {
			secrets = append(secrets, resolved)
		}
	}}
	for _, pattern := range simplify(filter) {
		if name := filepath.Base(pattern); aimsAtSecrets(name) {
			search.expand(dir, []string{anyDepth, name})
		}
	}
	return secrets, !search.exhausted()
}
