# shellcheck shell=bash
# Source this file from the project's root. It installs the outside programs that
# the tests and benchmarks use into .tools/, once, and puts them on PATH.

tools=$PWD/.tools
conda_packages=(nodejs=26 powershell=7.6 ripgrep jq golangci-lint=2.12)
# The sandbox's tests run these. They stay off PATH, where they would hide the machine's own.
toolchain_packages=(bubblewrap bun gh make mise pip pnpm pytest python=3.13 rust uv)
npm_packages=(
	@modelcontextprotocol/server-everything@2026.8.31
	@modelcontextprotocol/server-filesystem@2026.8.31
	@modelcontextprotocol/inspector@2.19.0
	@modelcontextprotocol/conformance@0.2.0-alpha.12
	mcp-proxy@6.11.8
)
# The sandbox's tests copy this server, since it keeps its data beside its code.
memory_package=@modelcontextprotocol/server-memory@2026.8.31
# This server has an MCP App. It is built on a later SDK than the servers above.
app_package=@modelcontextprotocol/server-basic-vanillajs@2.0.3
# The tests start these AI clients only where loopback is the one network, so they stay off PATH.
agent_packages=(@anthropic-ai/claude-code@2.1.358 @google/gemini-cli@0.72.0 @openai/codex@0.177.4 opencode-ai@1.19.5)

export PATH=$tools/npm/node_modules/.bin:$tools/bin:$PATH
export POWERSHELL_TELEMETRY_OPTOUT=1 POWERSHELL_UPDATECHECK=Off DOTNET_CLI_TELEMETRY_OPTOUT=1

# create_environment PREFIX PACKAGE...
create_environment() {
	local installer
	installer=$(command -v micromamba || command -v mamba || command -v conda) || {
		echo "The tests need micromamba, mamba or conda to install: ${*:2}" >&2
		return 1
	}
	rm -rf "$1" && "$installer" create --quiet --yes --override-channels --channel conda-forge --prefix "$@" >&2
}

install_tools() {
	local program
	rm -rf "${tools:?}"/{bin,npm,installed} && mkdir -p "$tools/bin" || return
	create_environment "$tools/conda" "${conda_packages[@]}" || return
	# Only these go on PATH: the environment also holds its own copies of system programs.
	for program in bin/node bin/npm bin/npx bin/rg bin/jq bin/golangci-lint powershell/pwsh; do
		ln -s "../conda/$program" "$tools/bin/" || return
	done
	hash -r
	npm install --prefix "$tools/npm" --no-audit --no-fund --ignore-scripts --loglevel=error "${npm_packages[@]}" >&2
}

# install_apart DIRECTORY PACKAGE... installs npm packages into a directory of their own, unless they are there already.
install_apart() {
	[ "$(cat "$tools/$1/installed" 2>/dev/null)" = "${*:2}" ] && return
	npm install --prefix "$(realpath "$tools")/$1" --no-audit --no-fund --ignore-scripts --loglevel=error "${@:2}" >&2 &&
		echo "${*:2}" >"$tools/$1/installed"
}

wanted="${conda_packages[*]} ${npm_packages[*]}"
if [ "$(cat "$tools/installed" 2>/dev/null)" != "$wanted" ]; then
	install_tools && echo "$wanted" >"$tools/installed"
fi
if [ "$(cat "$tools/toolchains/installed" 2>/dev/null)" != "${toolchain_packages[*]}" ]; then
	create_environment "$(realpath "$tools")/toolchains" "${toolchain_packages[@]}" &&
		echo "${toolchain_packages[*]}" >"$tools/toolchains/installed"
fi
install_apart memory "$memory_package"
install_apart app "$app_package"
install_apart agents "${agent_packages[@]}"
# The export's test runs the OpenTelemetry Collector, built from a module of its own.
collector_module=cmd/mcpconsole/testdata/otelcol
wanted=$(cat "$collector_module"/* | cksum)
if [ "$(cat "$tools/otelcol/installed" 2>/dev/null)" != "$wanted" ]; then
	go build -C "$collector_module" -buildvcs=false -ldflags=-w -o "$tools/otelcol/otelcol" . &&
		echo "$wanted" >"$tools/otelcol/installed"
fi
