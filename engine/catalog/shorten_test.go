package catalog

import (
	"strings"
	"testing"

	"mcpconsole/engine/wire"
)

func TestAShortenedNameKeepsWhatTellsToolsApart(t *testing.T) {
	for _, test := range [][3]string{
		{"github__", "list_organization_repository_security_advisories_open", "?"},
		{"github__", "list_organization_repository_security_advisories_closed", "?"},
		{"github__", "manage_repository_create_branch_protection_rule", "?"},
		{"github__", "manage_repository_delete_branch_protection_rule", "?"},
		{"github__", "getEnterpriseActionsSelfHostedRunnerGroupByIdV2", "?"},
		{"github__", "averylongtoolnamewithoutanyseparatorsatallthatreads", "?"},
		{"awslabs_aws-documentation-mcp-server__", "search_documentation", "?"},
		{"awslabs_aws-documentation-mcp-server__", "read_documentation", "?"},
		{"atlassian-confluence-production__", "confluence_get_page_children_by_space_and_title", "?"},
		{"atlassian-confluence-staging__", "delete_confluence_page_attachment_version", "?"},
	} {
		prefix, name, want := test[0], test[1], test[2]
		if got := ExposedName(prefix, name); got != want {
			t.Errorf("%s%s is exposed as %s, want %s", prefix, name, got, want)
		}
	}
}

func TestANameThatSaysTooLittleIsSpelledOutInTheDescription(t *testing.T) {
	const long = "organization_repository_%_branch_protection_rule_settings"
	for _, names := range [][]string{
		{strings.Replace(long, "%", "configure", 1), strings.Replace(long, "%", "confirm", 1)}, {"查询天气", "查询时间"},
	} {
		list := tools("s__", tool(names[0]), tool(names[1]), tool("x.y"))
		for at, entry := range list.Entries() {
			description := wire.Members(entry.Shown(false, false)).Text("description")
			if spelledOut := strings.Contains(description, entry.Name); spelledOut != (at < 2) {
				t.Errorf("%s is exposed as %s, with the description %q", entry.Name, entry.Exposed, description)
			}
		}
	}
}

func TestAToolIsStillFoundByItsFormerName(t *testing.T) {
	name := strings.Repeat("long_", 14)
	list := tools("files__", tool(name))
	const former = "files__long_long_long_long_long_long_lo-4a0f23"
	if found := list.Find(former, false); found == nil || found.Name != name || found.Exposed == former {
		t.Errorf("found %+v", found)
	}
}
