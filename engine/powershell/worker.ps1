# The worker loads modules and scripts into a runspace of their own, reports the
# facts about their commands, and runs one call at a time. Requests and replies are
# lines of JSON on two private pipes. Stdout and stderr are the log.
#
# It calls no command by name, since a user's script could redefine any of them.
using namespace System.Collections
using namespace System.IO
using namespace System.Management.Automation
using namespace Newtonsoft.Json
param([long]$RequestHandle, [long]$ReplyHandle)

$openPipe = {
    param($number, [FileAccess]$access)
    $handle = [Microsoft.Win32.SafeHandles.SafeFileHandle]::new([IntPtr]$number, $true)
    if ($IsWindows) { return [FileStream]::new($handle, $access) }
    # Opened anew, the pipe is not inherited by the programs that a call starts.
    [File]::Open("/dev/fd/$number", 'Open', $access, 'ReadWrite')
    $handle.Dispose()
}

# Unlike ConvertFrom-Json, this leaves strings that look like dates alone.
$decode = {
    param($line)
    $json = [JsonTextReader]::new([StringReader]::new($line))
    $json.DateParseHandling = 'None'
    $outer, $into, $key = [Stack]::new(), @{}, 'request'
    while ($json.Read()) {
        $token, $value = "$($json.TokenType)", $json.Value
        if ($token -eq 'PropertyName') { $key = $value; continue }
        if ($token -eq 'StartObject' -or $token -eq 'StartArray') {
            $outer.Push(@($into, $key))
            if ($token -eq 'StartObject') { $into = @{} } else { $into = [ArrayList]::new() }
            continue
        }
        if ($token -eq 'EndObject') { $value = $into; $into, $key = $outer.Pop() }
        elseif ($token -eq 'EndArray') { $value = $into.ToArray(); $into, $key = $outer.Pop() }
        elseif ($value -is [long] -and $value -ge -2147483648 -and $value -le 2147483647) { $value = [int]$value }
        if ($into -is [ArrayList]) { $null = $into.Add($value) } else { $into[$key] = $value }
    }
    $into['request']
}

# Runs in the users' runspace, which alone knows their commands' dynamic parameters.
$describe = {
    param($listed, $modules, $commands, $replies)
    $wanted = @{
        ParameterAttribute = 'ParameterSetName', 'Mandatory', 'HelpMessage'; ValidateSetAttribute = 'ValidValues', 'IgnoreCase'
        ValidateRangeAttribute = 'MinRange', 'MaxRange'; ValidatePatternAttribute = 'RegexPattern'
        ValidateLengthAttribute = 'MinLength', 'MaxLength'; ValidateCountAttribute = 'MinLength', 'MaxLength'
    }
    $types, $private = @{}, [Reflection.BindingFlags]'NonPublic, Instance'
    foreach ($entry in $listed) {
        try {
            $name, $module, $command = $entry.name, $modules[$entry.source], $null
            if ($module) { $command = $module.ExportedCommands[$name] }
            if (-not $command) { $command = $ExecutionContext.InvokeCommand.GetCommand($name, 'Alias, Function, Filter, Cmdlet') }
            if (-not $command -or $command.Name -ne $name) { $replies.WriteLine('{}'); continue }
            if ($command -is [AliasInfo]) { $command = $command.ResolvedCommand }
            $commands[$name], $metadata = $command, [CommandMetadata]::new($command)
            $facts = @{
                name = $command.Name; shouldProcess = $metadata.SupportsShouldProcess; defaultSet = $metadata.DefaultParameterSetName
                outputs = [string[]]$command.OutputType; parameters = [ArrayList]::new(); comments = @{}; defaults = @{}
            }
            $advanced = $command -is [CmdletInfo]
            if ($advanced) {
                $facts.helpFile, $facts.helpBases = $command.HelpFile, @($command.Module.ModuleBase, $PSHOME)
                $facts.module = $command.ModuleName
            }
            else {
                $advanced, $ast = $command.CmdletBinding, $command.ScriptBlock.Ast
                if ($help = $ast.GetHelpContent()) { $facts.help = @{ synopsis = $help.Synopsis; description = $help.Description; parameters = $help.Parameters } }
                $declared, $previous = ($ast.Body.ParamBlock ?? $ast).Parameters, ($ast.Body.ParamBlock ?? $ast).Extent.StartOffset
                $text = $ast.Extent.StartScriptPosition.GetFullScript()
                foreach ($node in $declared) {
                    $variable = $node.Name.VariablePath.UserPath
                    $facts.comments[$variable], $previous = $text.Substring($previous, $node.Name.Extent.StartOffset - $previous), $node.Extent.EndOffset
                    if (-not $node.DefaultValue) { continue }
                    try { $facts.defaults[$variable] = $node.DefaultValue.SafeGetValue() } catch { $facts.defaults[$variable] = $null }
                }
            }
            foreach ($parameter in $command.Parameters.Values) {
                if ($advanced -and [Cmdlet]::CommonParameters.Contains($parameter.Name)) { continue }
                $inner = $type = $parameter.ParameterType
                if (-not $types[$type]) {
                    while ($next = $inner.GetElementType() ?? $inner.GenericTypeArguments[0]) { $inner = $next }
                    $types[$type] = @{
                        name = $type.ToString(); resource = [IDisposable].IsAssignableFrom($inner)
                        fromText = [bool]($inner.GetConstructor([type[]][string]) -or $inner.GetMethod('Parse', [type[]][string]))
                    }
                    if ($inner.IsEnum) { $types[$type] += @{ names = $inner.GetEnumNames(); flags = $inner.IsDefined([FlagsAttribute], $false) } }
                }
                $attributes = [ArrayList]::new()
                foreach ($attribute in $parameter.Attributes) {
                    $found = @{ kind = $attribute.GetType().Name; transforms = $attribute -is [ArgumentTransformationAttribute] }
                    # A set that is computed could differ from run to run, so it is left to the binder.
                    if ($attribute -is [ValidateSet] -and ($parameter.IsDynamic -or -not [ValidateSet].GetField('_validValues', $private).GetValue($attribute))) { continue }
                    if ($attribute -is [ValidateRange]) { $found.rangeKind = "$([ValidateRange].GetProperty('RangeKind', $private).GetValue($attribute))" }
                    foreach ($property in $wanted[$found.kind]) { $found[$property] = $attribute.$property }
                    $null = $attributes.Add($found)
                }
                $null = $facts.parameters.Add(@{ name = $parameter.Name; type = $types[$type]; attributes = $attributes })
            }
            $replies.WriteLine([Newtonsoft.Json.JsonConvert]::SerializeObject(@{ command = $facts }))
        }
        catch { $replies.WriteLine([Newtonsoft.Json.JsonConvert]::SerializeObject(@{ errors = @(@{ message = "$_" }) })) }
    }
}

# Ends each call's pipeline, in the users' runspace. It writes what it receives as
# JSON until the budget is spent, and then only counts, so the call still finishes.
$collect = {
    param($result)
    begin {
        $json, $text, $budget, $layout = $result.json, $result.text, $result.budget, [ArrayList]::new()
        $ancestors = [ArrayList]::new()
        $write = {
            param($value, $richDepth)
            if ($null -eq $value) { return $json.WriteNull() }
            $base = $value.psobject.BaseObject
            if ($base -is [string]) {
                $room = [Math]::Max($budget - $text.Length, 256)
                if ($base.Length -gt $room) { $base, $result.cut = ($base.Substring(0, $room) + [char]0x2026), $true }
                return $json.WriteValue($base)
            }
            if ($base -is [bool] -or $base -is [int] -or $base -is [long] -or $base -is [double] -or $base -is [decimal] -or $base -is [single]) { return $json.WriteValue($base) }
            if ($base -is [enum] -or $base -is [char] -or $base -is [guid] -or $base -is [uri] -or $base -is [version] -or $base -is [semver] -or
                $base -is [timespan] -or $base -is [type] -or $base -is [scriptblock] -or $base -is [ipaddress] -or $base -is [ErrorRecord]) { return & $write "$base" }
            if ($base.GetType().IsPrimitive -or $base -is [bigint]) { return $json.WriteRawValue("$base") }
            if ($base -is [datetime] -or $base -is [DateTimeOffset]) { return $json.WriteValue($base) }
            if ($base -is [switch]) { return $json.WriteValue($base.IsPresent) }
            if ($base -is [Xml.XmlNode]) { return & $write $base.get_OuterXml() }

            $plain = $base -is [Management.Automation.PSCustomObject] -or $base -is [IEnumerable] -or $base.GetType().Assembly.IsDynamic
            # A .NET object inside another is named, not opened: Get-Item alone would reach megabytes.
            if (-not $plain -and $richDepth++ -and ($richDepth -gt 2 -or "$base" -ne "$($base.GetType())")) { return & $write "$base" }
            $identity = $base -is [Management.Automation.PSCustomObject] ? $value : $base
            foreach ($ancestor in $ancestors) { if ([object]::ReferenceEquals($ancestor, $identity)) { return $json.WriteValue('(cycle)') } }
            if ($ancestors.Count -ge 32) { $result.cut = $true; return $json.WriteValue('(too deep)') }
            $null = $ancestors.Add($identity)
            if ($base -is [IEnumerable] -and $base -isnot [IDictionary]) {
                $json.WriteStartArray()
                foreach ($item in $base) {
                    if ($text.Length -ge $budget) { $result.cut = $true; break }
                    & $write $item $richDepth
                }
                $json.WriteEndArray()
            }
            else {
                $members = $value.psobject.Properties
                if ($base -is [IDictionary]) { $names = $base.psbase.Keys }
                elseif ($base -is [FileSystemInfo]) { $names = 'Name', 'FullName', 'Mode', 'Length', 'LastWriteTime' }
                elseif ($shown = $value.PSStandardMembers.DefaultDisplayPropertySet) { $names = $shown.ReferencedPropertyNames }
                else { $names = foreach ($member in $members) { $member.Name } }
                $json.WriteStartObject()
                foreach ($name in $names) {
                    if ($text.Length + "$name".Length -ge $budget + 256) { $result.cut = $true; break }
                    if ($base -is [IDictionary]) { $item = $base[[object]$name] }
                    elseif ($member = $members[$name]) { try { $item = $member.get_Value() } catch { $item = $null } }
                    else { continue }
                    $json.WritePropertyName("$name")
                    & $write $item $richDepth
                }
                $json.WriteEndObject()
            }
            $ancestors.RemoveAt($ancestors.Count - 1)
        }
    }
    process {
        if ($text.Length -ge $budget -or $layout.Count -ge $budget / 10) { $result.omitted++ }
        elseif ($null -ne $_ -and $_.pstypenames[0].StartsWith('Microsoft.PowerShell.Commands.Internal.Format.')) { $null = $layout.Add($_) }
        else { & $write $_ 0; $json.WriteWhitespace(' ') }
    }
    end {
        # What Format-Table and its kin produce has meaning only as text.
        if ($layout.Count) { & $write ($layout | & ([CmdletInfo]::new('Out-String', [Microsoft.PowerShell.Commands.OutStringCommand])) -Width 200).Trim() }
        $result.finished = $true
    }
}

# Runs the pipeline that $shell holds, and returns its first errors. Any input meanwhile stops it.
$run = {
    $errors, $streams = [ArrayList]::new(), $shell.Streams
    $streams.ClearStreams()
    $running = $shell.BeginInvoke()
    do {
        $done = $running.AsyncWaitHandle.WaitOne(50)
        $null = $streams.Information.ReadAll(), $streams.Verbose.ReadAll(), $streams.Warning.ReadAll(), $streams.Debug.ReadAll()
        $records = @($streams.Progress.ReadAll())
        if ($records) {
            foreach ($record in $records[-20..-1]) {
                $progress = @{ activity = $record.Activity; status = $record.StatusDescription; percent = $record.PercentComplete; completed = $record.RecordType -eq 'Completed' }
                $replies.WriteLine([JsonConvert]::SerializeObject(@{ progress = $progress }))
            }
        }
        foreach ($record in $streams.Error.ReadAll()) {
            if ($record.FullyQualifiedErrorId -like 'NativeCommandError*') { [Console]::Error.WriteLine("$record") }
            elseif ($errors.Count -lt 20) { $null = $errors.Add((& $explain $record)) }
        }
        if (-not $done -and ($inbox.next ??= $requests.ReadLineAsync()).IsCompleted) { $null = $shell.BeginStop($null, $null) }
    } until ($done)
    $reason = $shell.InvocationStateInfo.Reason
    $reply = @{ errors = $errors; failed = $shell.InvocationStateInfo.State -ne 'Completed' }
    if (-not $reply.failed) { $inbox.output = $shell.EndInvoke($running) }
    elseif ($syntax = ($reason, $reason.ErrorRecord.Exception).Where({ $_ -is [ParseException] })) {
        foreach ($fault in $syntax[0].Errors) { $null = $errors.Add(@{ message = $fault.Message; file = $fault.Extent.File; line = $fault.Extent.StartLineNumber; column = $fault.Extent.StartColumnNumber }) }
    }
    else { $null = $errors.Add((& $explain ($reason.ErrorRecord ?? $reason))) }
    $shell.Commands.Clear()
    $reply
}

$explain = {
    param($record)
    $where, $message = $record.InvocationInfo, ($record -is [Exception] ? $record.Message : "$record")
    @{ message = $message.Substring(0, [Math]::Min($message.Length, 4000)); file = $where.ScriptName; line = $where.ScriptLineNumber; column = $where.OffsetInLine }
}

[Console]::OutputEncoding = [Text.UTF8Encoding]::new($false)
if ($PSStyle) { $PSStyle.OutputRendering = 'PlainText' }
$requests = [StreamReader]::new((& $openPipe $RequestHandle 'Read'))
$replies = [StreamWriter]::new((& $openPipe $ReplyHandle 'Write'))
$replies.AutoFlush = $true
$runspace = [runspacefactory]::CreateRunspace($Host, [initialsessionstate]::CreateDefault2())
$runspace.ThreadOptions = 'ReuseThread'
$runspace.Open()
$shell, $inbox, $modules, $commands = [powershell]::Create($runspace), @{}, @{}, @{}
$start = $PWD.ProviderPath
$import = [CmdletInfo]::new('Import-Module', [Microsoft.PowerShell.Commands.ImportModuleCommand])

while ($line = $inbox.next ? $inbox.next.Result : $requests.ReadLine()) {
    $inbox.next, $request = $null, (& $decode $line)
    switch ($request.do) {
        'import' {
            $null = $shell.AddCommand($import).AddParameters(@{ Name = $request.source; PassThru = $true; DisableNameChecking = $true; ErrorAction = 'Stop' })
            $reply = & $run
            if (-not $reply.failed) { $modules[$request.source] = @($inbox.output)[-1] }
            $replies.WriteLine([JsonConvert]::SerializeObject($reply))
        }
        'source' {
            $null = $shell.AddCommand($request.source, $false)
            $replies.WriteLine([JsonConvert]::SerializeObject((& $run)))
        }
        'describe' {
            # In a module of their own, these two are out of reach of a script's Set-StrictMode.
            $reflect, $sink = $shell.AddScript('foreach ($block in $args) { [psmoduleinfo]::new($true).NewBoundScriptBlock($block) }', $true).
                AddArgument($describe).AddArgument($collect).Invoke()
            $shell.Commands.Clear()
            $null = $shell.AddScript('& $args[0] $args[1] $args[2] $args[3] $args[4]', $true).AddParameters(@($reflect, $request.listed, $modules, $commands, $replies)).Invoke()
            $shell.Commands.Clear()
            foreach ($stream in 'Verbose', 'Information') { $runspace.SessionStateProxy.SetVariable("${stream}Preference", 'Continue') }
            $location = $runspace.SessionStateProxy.Path
            $null = $location.SetLocation([WildcardPattern]::Escape($start))
        }
        'call' {
            $text = [Text.StringBuilder]::new()
            $result = @{ text = $text; json = [JsonTextWriter]::new([StringWriter]::new($text)); budget = $request.budget; omitted = 0; cut = $false; finished = $false }
            # The one variable has a name that can hide none of the user's.
            $null = $shell.AddScript('$__splat = $args[1]; & $args[0] @__splat | & $args[2] $args[3]', $true).AddParameters(@($commands[$request.command], $request.arguments, $sink, $result))
            if ($request.marker) { [Console]::Out.WriteLine($request.marker) }
            $reply = & $run
            if ($request.marker) { [Console]::Out.WriteLine($request.marker) }
            $reply += @{ output = $text.ToString(); omitted = $result.omitted; cut = $result.cut; finished = $result.finished }
            if (($here = $location.CurrentLocation.ProviderPath) -cne $start) { $reply.movedTo = $here }
            $replies.WriteLine([JsonConvert]::SerializeObject($reply))
        }
    }
}
