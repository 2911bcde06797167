package programs

import (
	"cmp"
	"net/url"
	"path"
	"slices"
	"strings"

	"mcpconsole/engine/platform"
)

// Home stands at the start of a path for the user's home directory.
const Home = Unknown + "home"

func systemPrograms() []program {
	return []program{
		{names: "top htop w pgrep pidof pstree netstat lsof lscpu lsblk vmstat iostat", noFileArguments: true},
		{names: "who", operandMode: Read, options: "-abdHlmpqrstTuw --all --boot --heading --count"},
		{names: "ps", noFileArguments: true, refine: describePs},
		{names: "ss", options: "-046aeilmnoprstuwxH --all --listening --numeric --processes --tcp --udp"},
		{names: "ifconfig", options: "-asv", network: true, refine: describeIfconfig},
		{names: "ping ping6", options: "-46aADnqv -ciIstwW=", network: true, refine: noteHostOperand},
		{names: "dig", options: "-46 -bcpqtx=", network: true},
		{names: "host nslookup traceroute", noFileArguments: true, network: true},
		{names: "ssh", options: "-46CnNqtTv -l= -p=:port -i=:read", optionsFirst: true, network: true, refine: describeSSH},
		{names: "scp", options: "-46BCpqv -r:tree,links -l= -P=:port -i=:read", network: true, refine: describeScp},
		{names: "curl", network: true, refine: describeCurl, options: `-046fgGiIkLNsSvV# -AemruxXyYC= -H|--header=:data
			-d|--data|--data-ascii|--data-binary|--data-urlencode|--json=:data -F|--form=:form -w|--write-out=:data,report
			-T|--upload-file=:read,glob -o|--output=:write,glob -D|--dump-header=:write -c|--cookie-jar=:write -b|--cookie=:cookie
			-O|--remote-name:save --cacert=:read --url=:url --data-raw= --request= --user= --user-agent= --referer= --proxy= --noproxy= --range=
			--max-time= --connect-timeout= --retry= --retry-delay= --max-redirs= --resolve= --limit-rate= --silent --show-error --fail
			--fail-with-body --location --head --include --insecure --verbose --compressed --get --globoff --no-buffer --no-progress-meter
			--progress-bar --http1.1 --http2 --create-dirs --ipv4 --ipv6 --tlsv1.2`},
		{names: "wget", network: true, refine: describeWget, options: `-46cNqSv -n= -tTU= -O|--output-document=:write,named
			-o|--output-file=:write -P|--directory-prefix=:into --spider:named --post-file=:read --post-data= --header= --method= --tries=
			--timeout= --user-agent= --quiet --continue --no-verbose --no-clobber --server-response --no-check-certificate --show-progress`},
	}
}

// describePs looks for the e of "ps axe", which shows each process's environment, the console's included.
func describePs(c *call) {
	for i, word := range c.words {
		isValue := i > 0 && strings.ContainsAny(c.words[i-1][max(0, len(c.words[i-1])-1):], "oOCuUgGpk") &&
			(strings.HasPrefix(c.words[i-1], "-") || strings.Contains(word, ","))
		isValue = isValue || i > 0 && oneOf("--sort --format --user", c.words[i-1])
		bsd := !strings.HasPrefix(word, "-") && !isValue ||
			!strings.HasPrefix(word, "--") && strings.HasPrefix(word, "-") && strings.Contains(word, "x")
		if bsd && strings.Contains(word, "e") || word == "-E" || strings.Contains(word, "environ") {
			c.doubt("so that it shows the environment of other processes")
		}
	}
}

func describeIfconfig(c *call) {
	if len(c.operands) > 1 {
		c.doubt("with operands that change an interface")
	}
}

func describeSSH(c *call) {
	if len(c.operands) > 0 {
		c.noteSSHHost(c.operands[0])
	}
	c.use(Read, Home+"/.ssh")
	if len(c.operands) > 1 && strings.HasPrefix(c.operands[1], "-") {
		c.doubt("with options after the host")
	}
}

func describeScp(c *call) {
	c.use(Read, Home+"/.ssh")
	for i, operand := range c.operands {
		host, _, remote := strings.Cut(operand, ":")
		if c.System.Is(platform.Windows) && (len(host) == 1 || strings.Contains(host, `\`)) { // C:file is on a drive.
			remote = false
		}
		switch {
		case remote && !strings.Contains(host, "/"):
			c.noteSSHHost(host)
		case i < len(c.operands)-1:
			c.useAll(Read, c.has(tagTree), c.operands[i:i+1])
		default:
			c.use(Create, operand)
			c.doubt("so that another machine chooses what is written")
		}
	}
}

func describeCurl(c *call) {
	for _, data := range c.values(tagData) {
		if before, file, ok := strings.Cut(data, "@"); ok && !strings.ContainsAny(before, `=:"{`) {
			c.use(Read, file)
		}
	}
	for _, field := range c.values(tagForm) {
		if at := strings.IndexAny(field, "@<"); at > 0 && field[at-1] == '=' {
			file, rest, _ := strings.Cut(field[at+1:], ";")
			c.use(Read, file)
			c.Indirect = c.Indirect || strings.ContainsAny(file, `",`) || strings.ContainsAny(rest, "@<")
		} else if strings.Contains(field, "headers=") {
			c.Indirect = true
		}
	}
	for _, cookie := range c.values(tagCookie) {
		if !strings.Contains(cookie, "=") {
			c.use(Read, cookie)
		}
	}
	for _, format := range c.values(tagReport) {
		if strings.Contains(format, "%output") || strings.HasPrefix(format, "@") {
			c.doubt("with a report format that may write files")
		}
	}
	for _, name := range c.values(tagGlob) {
		if strings.ContainsAny(name, "{[#") {
			c.doubt("with a pattern for a file name")
		}
	}
	for _, address := range append(c.values(tagURL), c.operands...) {
		c.checkWebAddress(address)
		if c.has(tagSave) {
			c.use(Create, downloadName(address))
		}
	}
}

func describeWget(c *call) {
	for _, address := range c.operands {
		c.checkWebAddress(address)
		if !c.has(tagNamed) {
			c.use(Create, cmp.Or(c.value(tagInto), ".")+"/"+downloadName(address))
		}
	}
}

func (c *call) checkWebAddress(address string) {
	c.noteHost(address)
	if !slices.ContainsFunc(c.words, redirectsConnection) {
		c.Remote.add(Endpoint(address, "http"))
	}
	scheme, rest, _ := strings.Cut(address, ":")
	switch scheme = strings.ToLower(scheme); {
	case scheme == "file":
		if parsed, err := url.Parse(address); err == nil {
			c.use(Read, parsed.Path)
		}
		fallthrough
	case strings.ContainsAny(scheme, "{[") && !strings.Contains(scheme, "/") && scheme != "[",
		strings.HasPrefix(rest, "/") && !oneOf("http https ftp", scheme) && !IsUnknown(scheme):
		c.doubt("with an address that is not on the web")
	}
}

// redirectsConnection reports whether an option of curl makes it connect elsewhere than its address says.
func redirectsConnection(word string) bool {
	return hasPrefixIn("-x --proxy --resolve --connect-to --unix-socket --socks", word)
}

// noteSSHHost notes where ssh or scp connects. The port is that of the option, if it is given.
func (c *call) noteSSHHost(host string) {
	c.noteHost(host)
	if port := c.value(tagPort); port != "" {
		host += ":" + port
	}
	c.Remote.add(Endpoint(host, "ssh"))
}

// SendsPackets reports whether a listed program needs more of the network than connections, which are all that a sandbox relays.
func SendsPackets(name string) bool {
	return oneOf("ping ping6 dig host nslookup traceroute ifconfig", name)
}

// ShowsProcesses reports whether a listed program shows processes or their ports.
func ShowsProcesses(name string) bool {
	return oneOf("ps top htop pgrep pidof pstree netstat lsof ss", name)
}

// ShowsPortOwners reports whether a program is used to find the process that listens on a port.
func ShowsPortOwners(name string) bool { return oneOf("lsof fuser ss netstat", name) }

// noteHost notes the host and port of an address, which may lack its scheme. A user name and password are left out.
func (c *call) noteHost(address string) {
	if !strings.Contains(address, "://") {
		address = "//" + address
	}
	parsed, err := url.Parse(strings.ReplaceAll(address, Unknown, "…"))
	if err == nil && parsed.Host != "" && len(c.Hosts) < maxHosts && !slices.Contains(c.Hosts, parsed.Host) {
		c.Hosts = append(c.Hosts, parsed.Host)
	} else if len(c.Hosts) == maxHosts {
		c.Hosts = append(c.Hosts, "…")
	}
}

// maxHosts bounds the hosts that a prompt names for one command.
const maxHosts = 5

func noteHostOperand(c *call) {
	if len(c.operands) > 0 {
		c.noteHost(c.operands[0])
	}
}

func downloadName(address string) string {
	if parsed, err := url.Parse(address); err == nil && strings.Trim(parsed.Path, "/.") != "" {
		return path.Base(parsed.Path)
	}
	return "index.html"
}
