enum Colour { Red; Green; Blue }
[Flags()] enum Access { Read = 1; Write = 2 }
class Point { [int]$X; [Point]$Next }
class Moment : Management.Automation.IValidateSetValuesGenerator {
    [string[]] GetValidValues() { return @("at$([datetime]::Now.Ticks)", 'now') }
}

function Get-Typed {
    <#
    .SYNOPSIS
        Echoes its
        arguments.
    .PARAMETER StartDate
        When to begin.
    #>
    [CmdletBinding()]
    param(
        # Who it is for.
        [ValidateLength(1, 30)][string]$Name = 'nobody', # Not about the next one.
        [ValidateRange(1, 10)][int]$Count = 3,
        [Parameter(HelpMessage = 'A big one, #1.')][long]$ID,
        [uint64]$Huge,
        [byte]$Small,
        [ValidateRange('Positive')][double]$Ratio = 0.5,
        [decimal]$Price,
        [bool]$Enabled = $true,
        [switch]$Force,
        [switch]$Careful = $true,
        [datetime]$StartDate = (Get-Date),
        [timespan]$Wait,
        [ValidateCount(1, 3)][string[]]$Tags = 'a',
        [Collections.Generic.List[int]]$Sizes,
        [Nullable[int]]$Limit,
        [hashtable]$Table,
        [Colour]$Colour = 'green',
        [Access]$Access,
        [ValidateSet('Low', 'High')][string]$Level,
        [ValidateSet(80, 443)][int]$Port,
        [ValidateSet([Moment])][string]$When,
        [ValidatePattern('^[a-z]+$')][string]$Slug,
        [ipaddress]$IPAddress,
        $Anything,
        [scriptblock]$Action,
        [IO.StreamWriter]$Writer,
        [pscredential]$Credential
    )
    $bound = [ordered]@{}
    foreach ($key in $PSBoundParameters.Keys) { $bound[$key] = $PSBoundParameters[$key] }
    $bound
}

function Get-Either {
    param(
        [Parameter(Mandatory)][string]$Site,
        [Parameter(Mandatory, ParameterSetName = 'Name')][string]$Name,
        [Parameter(Mandatory, ParameterSetName = 'Id')][int]$Id,
        [Parameter(Mandatory, ParameterSetName = 'All')][switch]$All
    )
    $PSCmdlet.ParameterSetName
}

function Get-Simple($Text, [int]$Debug = 2) { $Text }

# Spells out a value with its types, so that two ways of binding it can be compared.
function Get-Anatomy($Value) {
    if ($null -eq $Value) { return 'null' }
    $inside = if ($Value -is [hashtable]) { foreach ($key in $Value.psbase.Keys | Sort-Object { [int[]][char[]]$_ -join ',' }) { (Get-Anatomy $key) + '=' + (Get-Anatomy $Value[$key]) } }
    elseif ($Value -is [array]) { foreach ($item in $Value) { Get-Anatomy $item } }
    elseif ($Value -is [string]) { [int[]][char[]]$Value }
    elseif ($Value -is [double]) { $Value.ToString('R') }
    else { "$Value" }
    "$($Value.GetType().Name)($($inside -join ' '))"
}

function Get-Names { [OutputType([string[]])] param([int]$Count) for ($i = 0; $i -lt $Count; $i++) { "n$i" } }

function Set-Marker {
    [CmdletBinding(SupportsShouldProcess, ConfirmImpact = 'High')]
    param([Parameter(Mandatory)][string]$Path)
    if ($PSCmdlet.ShouldProcess($Path, 'Mark')) { [IO.File]::WriteAllText($Path, 'marked') }
}

function Get-Update { [CmdletBinding(SupportsShouldProcess)] param() }

# Lets each test state the behaviour that it needs beside its expectation.
function Invoke-Code([string]$Code) { & ([scriptblock]::Create($Code)) }

function Get-Size([int]$Größe) { $Größe }

function Test-Program([int]$Status) { sh -c "exit $Status"; $LASTEXITCODE -eq 0 }

function Get-Unlisted { 'reached' }
