# Tools for Linux, macOS and Windows. Their help and attributes become their schemas.

function Get-SystemSummary {
    <#
    .SYNOPSIS
    Gives this computer's name, system, uptime and free disk space.
    #>
    [CmdletBinding()]
    param()

    [pscustomobject]@{
        Computer = [Environment]::MachineName
        System   = $PSVersionTable.OS
        Uptime   = Get-Uptime
        Drives   = @(Get-PSDrive -PSProvider FileSystem | Select-Object Root, Used, Free)
    }
}

function Find-LargeFile {
    <#
    .SYNOPSIS
    Lists the largest files under a directory.
    .PARAMETER Path
    The directory to search.
    .PARAMETER Top
    How many files to list.
    #>
    [CmdletBinding()]
    [OutputType([IO.FileInfo[]])]
    param(
        [Parameter(Mandatory)][string]$Path,
        [ValidateRange(1, 100)][int]$Top = 10
    )

    Write-Verbose "Searching $Path"
    Get-ChildItem -LiteralPath $Path -File -Recurse | Sort-Object Length -Descending -Top $Top
}

function Remove-OldFile {
    <#
    .SYNOPSIS
    Removes a directory's old log or temporary files, and lists them.
    .PARAMETER Path
    The directory. Its subdirectories are left alone.
    .PARAMETER Before
    Files last written before this date are removed.
    .PARAMETER Extension
    Which kind of file to remove.
    #>
    [CmdletBinding(SupportsShouldProcess)]
    [OutputType([string[]])]
    param(
        [Parameter(Mandatory)][string]$Path,
        [Parameter(Mandatory)][datetime]$Before,
        [ValidateSet('.log', '.tmp', '.bak')][string]$Extension = '.log'
    )

    $old = @(Get-ChildItem -LiteralPath $Path -File | Where-Object { $_.Extension -eq $Extension -and $_.LastWriteTime -lt $Before })
    for ($i = 0; $i -lt $old.Count; $i++) {
        Write-Progress -Activity 'Removing' -Status $old[$i].Name -PercentComplete (100 * $i / $old.Count)
        if ($PSCmdlet.ShouldProcess($old[$i].FullName, 'Remove')) {
            Remove-Item -LiteralPath $old[$i].FullName -ErrorAction Stop
            $old[$i].FullName
        }
    }
}
