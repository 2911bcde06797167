package catalog

import (
	"strings"
	"testing"

	"mcpconsole/engine/wire"
)

func TestAShortenedNameKeepsWhatTellsToolsApart(t *testing.T) {
	for _, test := range [][3]string{
		{"github__", "list_organization_repository_security_advisories_open", "github__list_organ_repos_secur_advis_open-87b2"},
		{"github__", "list_organization_repository_security_advisories_closed", "github__list_orga_repo_secur_advis_closed-eb10"},
		{"github__", "manage_repository_create_branch_protection_rule", "github__mana_repo_create_branc_prote_rule-c35a"},
		{"github__", "manage_repository_delete_branch_protection_rule", "github__mana_repo_delete_branc_prote_rule-54ba"},
		{"github__", "getEnterpriseActionsSelfHostedRunnerGroupByIdV2", "github__get_Ent_Act_Sel_Run_Gro_By_Id_V2-28a7"},
		{"github__", "averylongtoolnamewithoutanyseparatorsatallthatreads", "github__averylongtoolnamrsatallthatreads-845a"},
		{"awslabs_aws-documentation-mcp-server__", "search_documentation", "aws-aws-doc-8544__search_documentation"},
		{"awslabs_aws-documentation-mcp-server__", "read_documentation", "aws-aws-doc-8544__read_documentation"},
		{"atlassian-confluence-production__", "confluence_get_page_children_by_space_and_title",
			"atl-con-pro-14f1__get_pag_chi_by_spa_titl-c47f"},
		{"atlassian-confluence-staging__", "delete_confluence_page_attachment_version", "atl-con-sta-a9d7__delete_pag_atta_version-3254"},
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
