// Package environ says which of the machine's environment variables the programs that mcpconsole starts are given,
// and reads the proxy and certificate settings among them for mcpconsole's own connections.
package environ

import (
	"slices"
	"strings"
	"sync"

	"mcpconsole/engine/platform"
)

// A Kind is a set of the groups of variables.
type Kind int

// The groups. Only a proxy's URL may hold a secret.
const (
	// System is what programs need in order to work at all: the user's name, the locale, and the system's directories.
	System Kind = 1 << iota
	// Account holds the variables that the shell sets for itself.
	Account
	// Toolchains says where development tools are.
	Toolchains
	// CertificatePaths name the files and directories of trusted certificates, and CertificateOptions choose among stores.
	CertificatePaths
	CertificateOptions
	Proxies
	// Desktop leads to the user's screen, session bus and directories of settings.
	Desktop
	// withheld are variables of the desktop that hold a secret.
	withheld

	ForServers = System | Account | CertificatePaths | CertificateOptions | Proxies | Desktop
	ForShell   = System | Toolchains | CertificatePaths | CertificateOptions | Proxies | Desktop
	// OutsideSandbox are of no use in a sandbox, which has no desktop, and whose connections the host sends through the proxy.
	// A program that reached the proxy itself could go on from there to any host.
	OutsideSandbox = Proxies | Desktop
)

// table gives each variable its group. Any other whose name begins XDG_ belongs to the Desktop.
var table = [...]struct {
	kind  Kind
	names string
}{
	{Account, "PATH HOME SHELL TMPDIR"},
	{System, `USER LOGNAME TZ TZDIR LANG LANGUAGE LOCALE_ARCHIVE LC_ALL LC_COLLATE LC_CTYPE LC_MESSAGES LC_MONETARY LC_NUMERIC LC_TIME
		XDG_CACHE_HOME`},
	{System, "__CF_USER_TEXT_ENCODING DEVELOPER_DIR SDKROOT HOMEBREW_PREFIX HOMEBREW_CELLAR HOMEBREW_REPOSITORY"}, // macOS
	{System, `APPDATA LOCALAPPDATA USERPROFILE USERNAME USERDOMAIN USERDNSDOMAIN LOGONSERVER COMPUTERNAME HOMEDRIVE HOMEPATH TEMP TMP
		SystemRoot SystemDrive windir ComSpec PATHEXT OS PROCESSOR_ARCHITECTURE NUMBER_OF_PROCESSORS PUBLIC ALLUSERSPROFILE ProgramData
		ProgramFiles ProgramFiles(x86) ProgramW6432 CommonProgramFiles CommonProgramFiles(x86) CommonProgramW6432`}, // Windows
	{Toolchains, "GOROOT GOPATH GOCACHE GOMODCACHE GOTOOLCHAIN CARGO_HOME RUSTUP_HOME JAVA_HOME VIRTUAL_ENV"},
	{CertificatePaths, `SSL_CERT_FILE SSL_CERT_DIR REQUESTS_CA_BUNDLE CURL_CA_BUNDLE NODE_EXTRA_CA_CERTS NIX_SSL_CERT_FILE
		GIT_SSL_CAINFO GIT_SSL_CAPATH PIP_CERT NPM_CONFIG_CAFILE npm_config_cafile YARN_CA_FILE_PATH DENO_CERT CARGO_HTTP_CAINFO
		AWS_CA_BUNDLE GRPC_DEFAULT_SSL_ROOTS_FILE_PATH HTTPLIB2_CA_CERTS CLOUDSDK_CORE_CUSTOM_CA_CERTS_FILE`},
	{CertificateOptions, "NODE_USE_SYSTEM_CA UV_NATIVE_TLS UV_SYSTEM_CERTS DENO_TLS_CA_STORE"},
	{Proxies, `HTTP_PROXY HTTPS_PROXY ALL_PROXY FTP_PROXY NO_PROXY http_proxy https_proxy all_proxy ftp_proxy no_proxy
		NODE_USE_ENV_PROXY GLOBAL_AGENT_HTTP_PROXY GLOBAL_AGENT_HTTPS_PROXY GLOBAL_AGENT_NO_PROXY`},
	{withheld, "XDG_SESSION_COOKIE XDG_ACTIVATION_TOKEN"},
	{Desktop, `DISPLAY WAYLAND_DISPLAY XAUTHORITY DBUS_SESSION_BUS_ADDRESS BROWSER DESKTOP_SESSION KDE_SESSION_VERSION PULSE_SERVER
		WSL_DISTRO_NAME WSL_INTEROP SECURITYSESSIONID SESSIONNAME`},
}

// kinds indexes the table by each name, and for Windows by its anyCase.
var kinds = sync.OnceValue(func() map[string]Kind {
	index := map[string]Kind{}
	for _, row := range table {
		for name := range strings.FieldsSeq(row.names) {
			index[name] = row.kind
			index[anyCase(name)] = row.kind
		}
	}
	return index
})

// anyCase begins with a character that no name has.
func anyCase(name string) string { return "=" + strings.ToUpper(name) }

// Is reports whether a variable belongs to one of the groups.
func Is(system platform.System, groups Kind, name string) bool {
	kind := kinds()[name]
	if system.Is(platform.Windows) {
		kind = kinds()[anyCase(name)]
	}
	if kind == 0 && strings.HasPrefix(name, "XDG_") {
		kind = Desktop
	}
	return groups&kind != 0
}

// SameName reports whether two names are those of one variable.
func SameName(system platform.System, a, b string) bool {
	return a == b || system.Is(platform.Windows) && strings.EqualFold(a, b)
}

// Select returns the NAME=value pairs that belong to the groups.
func Select(system platform.System, groups Kind, pairs []string) []string {
	return slices.DeleteFunc(slices.Clone(pairs), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return !Is(system, groups, name)
	})
}
