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
	secretNames = strings.Fields(`.env .envrc .dev.vars .netrc _netrc .pgpass .pypirc .git-credentials .htpasswd
		credentials.json secrets.json secrets.toml secrets.yaml secrets.yml`)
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

func (s *Set) isSecret(named, resolved string, file identity) bool {
	if file.exists && !file.isFile { // Python's virtual environments are often called .env.
		return false
	}
	name, target := fold(filepath.Base(s.Plain(named))), fold(filepath.Base(s.Plain(resolved)))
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

// holdsSecrets judges a file by its folded name. It looks into the file at path if such a name is given to public files as well.
func holdsSecrets(name, path string) bool {
	for _, backup := range [...]string{"~", ".bak", ".backup", ".old", ".orig"} {
		name = strings.TrimSuffix(name, backup)
	}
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

func readHead(path string) (head []byte, ok bool) {
	const maxSize = 256 << 10 // A private key may follow a chain of certificates.
	if !identify(path).isFile {
		return nil, false
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, false
	}
	defer file.Close()
	head, err = io.ReadAll(io.LimitReader(file, maxSize))
	return head, err == nil
}

// aimsAtSecrets reports whether the last name of a simplified pattern could single out a secret file. A search for *.go or for
// everything does not, and so its tree is not walked.
func aimsAtSecrets(pattern string) bool {
	literal := strings.NewReplacer("*", "", "?", "x").Replace(pattern)
	return !isBroad(pattern) && (holdsSecrets(fold(literal), "") ||
		slices.ContainsFunc(slices.Concat(secretNames, sshKeys, typicalSecrets), func(name string) bool { return matches(pattern, name) }))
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
