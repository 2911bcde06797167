# The worker loads modules and scripts into a runspace of their own, reports the
# facts about their commands, and runs one call at a time. It talks over two private
# pipes: a request is a line of fields separated by NUL, and a reply is a line of
# JSON. Stdout and stderr are the log.
#
# It calls no command by name, since a user's script could redefine any of them.
# Each operation costs about a millisecond on first use, so start-up does few.
using namespace System.Collections
using namespace System.IO
using namespace System.Management.Automation
using namespace Newtonsoft.Json
param([long]$RequestHandle, [long]$ReplyHandle)

# An error in this script ends the worker. Otherwise the request would wait for a reply until its time limit.
trap { [Console]::Error.WriteLine("$_"); [Environment]::Exit(70) }

$openPipe = {
    param($number, [FileAccess]$access)
    $handle = [Microsoft.Win32.SafeHandles.SafeFileHandle]::new([IntPtr]$number, $true)
    if ($IsWindows) { return [FileStream]::new($handle, $access) }
    # The pipe is opened again, so that the programs that a call starts do not inherit it.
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
    $types, $private = @{}, [Reflection.BindingFlags]'NonPublic, Instance'
    $fixedValues = [ValidateSet].GetField('_validValues', $private)
    for ($i = 1; $i -lt $listed.Count; $i += 2) {
        try {
            $name, $module, $command = $listed[$i], $modules[$listed[$i + 1]], $null
            if ($module) { $command = $module.ExportedCommands[$name] }
            if (-not $command) { $command = $ExecutionContext.InvokeCommand.GetCommand($name, 'Alias, Function, Filter, Cmdlet') }
            if ($command.Name -ne $name) { $replies.WriteLine('{}'); continue }
            if ($command -is [AliasInfo]) { $command = $command.ResolvedCommand }
            $commands[$name], $metadata = $command, [CommandMetadata]::new($command)
            $facts = @{
                name = $command.Name; shouldProcess = $metadata.SupportsShouldProcess; defaultSet = $metadata.DefaultParameterSetName
                outputs = [string[]]$command.OutputType; comments = @{}; defaults = @{}
            }
            if ($command -is [CmdletInfo]) {
                $facts += @{ module = $command.ModuleName; helpFile = $command.HelpFile; helpBases = $command.Module.ModuleBase, $PSHOME }
            }
            else {
                $ast = $command.ScriptBlock.Ast
                $block, $text = ($ast.Body.ParamBlock ?? $ast), $ast.Extent.StartScriptPosition.GetFullScript()
                # Finding help costs a parse of the whole file, so a function is cut out with the comments above it.
                $alone, $siblings = $ast, $ast.Parent.Statements
                if ($siblings -and ($at = $siblings.IndexOf($ast))) {
                    $from = $siblings[$at - 1].Extent.EndOffset
                    $source = '0;' + $text.Substring($from, $ast.Extent.EndOffset - $from)
                    $alone = [Language.Parser]::ParseInput($source, [ref]$null, [ref]$null).EndBlock.Statements[-1]
                }
                $facts.checksStatus = $ast.Extent.Text -match '\$(global:)?LASTEXITCODE|\$\?'
                $facts.help, $previous = $alone.GetHelpContent(), $block.Extent.StartOffset
                foreach ($node in $block.Parameters) {
                    $variable, $default = $node.Name.VariablePath.UserPath, $node.DefaultValue
                    $facts.comments[$variable] = $text.Substring($previous, $node.Name.Extent.StartOffset - $previous)
                    $previous = $node.Extent.EndOffset
                    if (-not $default) { continue }
                    $facts.defaults[$variable] = $null
                    if ($default -isnot [Language.ParenExpressionAst]) {
                        try { $facts.defaults[$variable] = $default.SafeGetValue() } catch { }
                    }
                }
            }
            $dynamic = $command -is [CmdletInfo] -or $ast.Body.DynamicParamBlock
            $facts.parameters = @()
            foreach ($parameter in ($dynamic ? $command : $metadata).Parameters.Values) {
                if ($dynamic -and $parameter.Name -in [Cmdlet]::CommonParameters) { continue }
                $inner = $type = $parameter.ParameterType
                if (-not $types[$type]) {
                    $types[$type] = @{ name = $type.ToString() }
                    if ("$type" -notmatch '^(string|int|long|double|bool|switch|datetime|hashtable|System.Object)(\[\])?$') {
                        while ($next = $inner.GetElementType() ?? $inner.GenericTypeArguments[0]) { $inner = $next }
                        $types[$type] += $inner.IsEnum ?
                            @{ names = $inner.GetEnumNames(); flags = $inner.IsDefined([FlagsAttribute], $false) } :
                            @{
                                resource = [IDisposable].IsAssignableFrom($inner)
                                fromText = [bool]($inner.GetConstructor([type[]][string]) -or $inner.GetMethod('Parse', [type[]][string]))
                            }
                    }
                }
                $found = @{ name = $parameter.Name; type = $types[$type]; attributes = @() }
                foreach ($attribute in $parameter.Attributes) {
                    if ($attribute -is [ArgumentTransformationAttribute]) { $found.transforms += @("$attribute") }
                    elseif ("$attribute" -notmatch
                        '^System.Management.Automation.(Parameter|AllowNull|Validate(Set|Range|Length|Count|Pattern))Attribute$') { }
                    # A set that is computed could differ from run to run, so it is left to the binder.
                    elseif ($attribute -is [ValidateSet] -and ($parameter.IsDynamic -or -not $fixedValues.GetValue($attribute))) { }
                    elseif ($attribute -is [ValidateRange] -and $null -eq $attribute.MinRange) {
                        $found.rangeKind = "$([ValidateRange].GetProperty('RangeKind', $private).GetValue($attribute))"
                    }
                    else { $found.attributes += $attribute }
                }
                $facts.parameters += $found
            }
            $replies.WriteLine([Newtonsoft.Json.JsonConvert]::SerializeObject(@{ command = $facts }))
        }
        catch { $replies.WriteLine([Newtonsoft.Json.JsonConvert]::SerializeObject(@{ errors = @(@{ message = "$_" }) })) }
    }
}

# Ends each call's pipeline, in the users' runspace. It writes what it receives as JSON until the
# budget is spent, and then only counts and keeps the latest objects, so the call still finishes.
# An object that passes the budget may take half as much again, so that its end is written too.
$collect = {
    param($result)
    begin {
        $json, $text, $budget, $reply = $result.json, $result.text, $result.budget, $result.reply
        $ancestors, $layout, $latest, $ceiling = [ArrayList]::new(), [ArrayList]::new(), $result.latest, (1.5 * $budget)
        $middleRow, $gap = [int]($budget / 20), [char]0x2026
        $write = {
            param($value, $richDepth)
            if ($null -eq $value -or $value -is [DBNull]) { return $json.WriteNull() }
            if ($value -is [bool] -or $value -is [int] -or $value -is [long] -or $value -is [double] -or $value -is [single] -or
                $value -is [decimal] -or $value -is [datetime] -or $value -is [DateTimeOffset]) { return $json.WriteValue($value) }
            $base = $value.psobject.BaseObject
            if ($base -is [string]) {
                $half = [int]([Math]::Max($budget - $text.Length, 2000) / 2)
                if ($base.Length -le 2 * $half) { return $json.WriteValue($base) }
                $from, $to, $reply.cut = $half, ($base.Length - $half), $true
                if ([char]::IsLowSurrogate($base[$from])) { $from-- }
                if ([char]::IsLowSurrogate($base[$to])) { $to++ }
                $mark = "`n$gap $($to - $from) characters left out $gap`n"
                return $json.WriteValue($base.Substring(0, $from) + $mark + $base.Substring($to))
            }
            if ($base -is [enum] -or $base -is [char] -or $base -is [guid] -or $base -is [uri] -or $base -is [version] -or
                $base -is [semver] -or $base -is [timespan] -or $base -is [type] -or $base -is [scriptblock] -or
                $base -is [ipaddress] -or $base -is [ErrorRecord]) { return & $write "$base" }
            if (($base -is [ValueType] -and $base.GetType().IsPrimitive) -or $base -is [bigint]) { return $json.WriteRawValue("$base") }
            if ($base -is [switch]) { return $json.WriteValue($base.IsPresent) }
            if ($base -is [Xml.XmlNode]) { return & $write $base.get_OuterXml() }

            $plain = $base -is [Management.Automation.PSCustomObject] -or $base -is [IEnumerable] -or $base.GetType().Assembly.IsDynamic
            # A .NET object inside another is written as text, without its members. Otherwise Get-Item alone would give megabytes.
            if (-not $plain -and $richDepth++ -and ($richDepth -gt 2 -or "$base" -ne "$($base.GetType())")) { return & $write "$base" }
            $identity = $base -is [Management.Automation.PSCustomObject] ? $value : $base
            foreach ($ancestor in $ancestors) {
                if ([object]::ReferenceEquals($ancestor, $identity)) { return $json.WriteValue('(cycle)') }
            }
            if ($ancestors.Count -ge 32) { $reply.cut = $true; return $json.WriteValue('(too deep)') }
            $null = $ancestors.Add($identity)
            # Both loops write the commonest values themselves, as a call costs forty times a write.
            if ($base -is [IEnumerable] -and $base -isnot [IDictionary]) {
                $json.WriteStartArray()
                $left = $base -is [ICollection] ? $base.get_Count() : -1
                foreach ($item in $base) {
                    if ($text.Length -ge $budget) { break }
                    $left--
                    if ($item -is [int] -or $item -is [bool] -or ($item -is [string] -and $item.Length -lt 256)) { $json.WriteValue($item) }
                    else { & $write $item $richDepth }
                }
                if ($left -and $text.Length -ge $budget) {
                    $last = $base -is [IList] -and $base.Rank -le 1 -and $text.Length -lt $ceiling ? [Math]::Min($left, 20) : 0
                    if ($left -ne $last) {
                        $reply.cut = $true
                        $json.WriteValue("$gap $($left -gt 0 ? $left - $last : 'further') items left out $gap")
                    }
                    for (; $last -gt 0; $last--) { & $write $base[$base.get_Count() - $last] $richDepth }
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
                    if ($text.Length + "$name".Length -ge $ceiling) { $reply.cut = $true; break }
                    if ($base -is [IDictionary]) { $item = $base[[object]$name] }
                    elseif ($member = $members[$name]) { try { $item = $member.get_Value() } catch { $item = $null } }
                    else { continue }
                    $json.WritePropertyName("$name")
                    if ($item -is [int] -or $item -is [bool] -or ($item -is [string] -and $item.Length -lt 256)) { $json.WriteValue($item) }
                    else { & $write $item $richDepth }
                }
                $json.WriteEndObject()
            }
            $ancestors.RemoveAt($ancestors.Count - 1)
        }
    }
    process {
        $result.received++
        if ($null -ne $_ -and $_.pstypenames[0].StartsWith('Microsoft.PowerShell.Commands.Internal.Format.')) {
            $null = $layout.Add($_)
            # Only rows can go from the middle of a long table. Its other records come in pairs.
            if ($layout.Count -gt $budget / 10) {
                if (-not $layout[$middleRow].pstypenames[0].EndsWith('EntryData')) { $middleRow++ }
                else { $layout.RemoveAt($middleRow); $reply.omittedRows++ }
            }
            return
        }
        # An object that fills the end of the output alone makes it needless to keep those before it.
        if (($_ -is [string] -or $_ -is [array]) -and $_.Length -ge $budget / 2) {
            [Array]::Clear($latest, 0, $latest.Count)
            $result.keptFrom = $result.objects
        }
        $latest[$result.objects++ % $latest.Count] = $_
        if ($text.Length -ge $budget) { $reply.omitted++ }
        else { & $write $_ 0; $json.WriteWhitespace(' ') }
    }
    end {
        # What Format-Table and its kin produce has meaning only as text.
        if ($layout.Count) {
            $outString = [CmdletInfo]::new('Out-String', [Microsoft.PowerShell.Commands.OutStringCommand])
            & $write ($layout | & $outString -Width 200).Trim()
        }
        $reply.finished = $true
    }
}

# Runs a command into $sink, and returns what that has collected. It passes on signs of life. Any input meanwhile stops the command.
$invoke = {
    param($command, $arguments, $budget, $reply)
    $text = [Text.StringBuilder]::new()
    $result = @{
        text = $text; json = [JsonTextWriter]::new([StringWriter]::new($text)); budget = $budget; reply = $reply
        latest = [object[]]::new(500); objects = 0; keptFrom = 0; received = 0
    }
    $shell.Commands.Clear()
    $null = $shell.AddCommand($run).AddParameters(@($command, $arguments, $sink, $result))
    $streams, $running, $told = $shell.Streams, $shell.BeginInvoke([PSDataCollection[psobject]]$null, $settings, $null, $null), 0
    do {
        $done = $running.AsyncWaitHandle.WaitOne(50)
        if ($streams.Progress.Count) {
            foreach ($record in @($streams.Progress.ReadAll())[-20..-1]) {
                $progress = @{
                    activity = $record.Activity; status = $record.StatusDescription
                    percent = $record.PercentComplete; completed = $record.RecordType -eq 'Completed'
                }
                $replies.WriteLine([JsonConvert]::SerializeObject(@{ progress = $progress }))
            }
        }
        if ($streams.Error.Count) { & $noteErrors $reply }
        if (-not $done -and ($signs = $result.received + $reply.errorCount) -ne $told) {
            # The host shows only the last line. It needs those before it to recognise a private key.
            $told, $count = $signs, $result.objects
            $lines = for ($at = [Math]::Max(0, $count - 100); $at -lt $count; $at++) {
                $object = $result.latest[$at % $result.latest.Count]
                $object -is [string] -and $object.Length -le 200 ? $object : ''
            }
            $replies.WriteLine([JsonConvert]::SerializeObject(@{ recent = ($lines -join "`n") + "`n" }))
        }
        # The host has printed these already.
        foreach ($stream in $streams.Information, $streams.Verbose, $streams.Warning, $streams.Debug) {
            if ($stream.Count) { $stream.Clear() }
        }
        if (-not $done -and ($inbox.next ??= $requests.ReadLineAsync()).IsCompleted) { $null = $shell.BeginStop($null, $null) }
    } until ($done)
    $reason = $shell.InvocationStateInfo.Reason
    if ($reason -is [ExitException]) { $reply.exit = [int]$reason.Argument }
    elseif ($reason -and $reason -isnot [FlowControlException]) { & $noteErrors $reply -Fatal }
    $result
}

$noteErrors = {
    param($reply, [switch]$Fatal)
    $records = @($shell.Streams.Error.ReadAll())
    if ($Fatal) {
        $reason, $reply.failed = $shell.InvocationStateInfo.Reason, $true
        $syntax = ($reason, $reason.ErrorRecord.Exception).Where({ $_ -is [ParseException] })
        foreach ($fault in $syntax.Errors) {
            $reply.errors += @{
                message = $fault.Message
                file = $fault.Extent.File; line = $fault.Extent.StartLineNumber; column = $fault.Extent.StartColumnNumber
            }
        }
        if (-not $syntax) { $records += $reason.ErrorRecord ?? $reason.Message }
    }
    foreach ($record in $records) {
        $where, $message = $record.InvocationInfo, "$record"
        $shown = $message.Length -le 4000 ? $message : $message.Remove(2000, $message.Length - 4000).Insert(2000, [char]0x2026)
        if ($record.FullyQualifiedErrorId -like 'NativeCommandError*') {
            [Console]::Error.WriteLine($message)
            $reply.stderr = (@($reply.stderr) + $shown)[-20..-1]
            continue
        }
        # The first ten errors are kept, and the last ten.
        if (++$reply.errorCount -gt 20) { $reply.errors = $reply.errors[0..9] + $reply.errors[11..19] }
        $reply.errors += @{ message = $shown; file = $where.ScriptName; line = $where.ScriptLineNumber; column = $where.OffsetInLine }
    }
}

# Runs in the users' runspace, once their files are loaded. It returns the function that makes calls.
$prepare = {
    param($describe, $collect, $listed, $modules, $commands, $replies)
    # In a module of their own, these blocks are out of reach of a script's Set-StrictMode.
    $own = [psmoduleinfo]::new($true)
    & $own.NewBoundScriptBlock($describe) $listed $modules $commands $replies
    $own.NewBoundScriptBlock($collect)
    # Commands can see this function's variables, so the variables have names that no command would use.
    $function:__run = { param($__command, $__arguments, $__sink, $__result) & $__command @__arguments | & $__sink $__result }
    $ExecutionContext.InvokeCommand.GetCommand('__run', 'Function')
    $own.NewBoundScriptBlock({ param($objects) $objects })
    $commands[''] = { [pscustomobject]@{ warmUp = 'text', 1, $true }, @{ at = [datetime]0 } }
    $global:VerbosePreference = $global:InformationPreference = 'Continue'
}

$runspace = [runspacefactory]::CreateRunspace($Host, [initialsessionstate]::CreateDefault2())
$runspace.ThreadOptions = 'ReuseThread'
$runspace.Open()
# Unlike a writer's default, this encoding does not throw on half of a surrogate pair.
[Console]::OutputEncoding = $utf8 = [Text.UTF8Encoding]::new($false)
if ($PSStyle) { $PSStyle.OutputRendering = 'PlainText' }
$requests = [StreamReader]::new((& $openPipe $RequestHandle 'Read'))
$replies = [StreamWriter]::new((& $openPipe $ReplyHandle 'Write'), $utf8)
$replies.AutoFlush = $true
$shell, $inbox, $modules, $commands = [powershell]::Create($runspace), @{}, @{}, @{}
# With this, `exit` reports its status, and does not ask the host to end.
$settings = [PSInvocationSettings]@{ ExposeFlowControlExceptions = $true }

while ($line = $inbox.next ? $inbox.next.Result : $requests.ReadLine()) {
    $inbox.next, $fields, $reply = $null, ($line -split "`0"), [hashtable]::Synchronized(@{ errors = @() })
    $shell.Commands.Clear()
    if ($fields[0] -eq 'call') {
        $null, $name, $budget, $marker, $arguments = $fields
        if ($marker) { [Console]::Out.WriteLine($marker) }
        $variables.Set('global:LASTEXITCODE', $null)
        $result = & $invoke $commands[$name] (& $decode $arguments) ([int]$budget) $reply
        $reply.output, $reply.programExit = $result.text.ToString(), ($variables.GetValue('global:LASTEXITCODE') -as [int])
        if ($marker) { [Console]::Out.WriteLine($marker) }
        if ($reply.omitted -and -not $inbox.next.IsCompleted) {
            $kept = [Math]::Min($result.objects - $result.keptFrom, $result.latest.Count)
            $newestFirst = [object[]]::new([Math]::Min($reply.omitted, $kept))
            for ($i = 0; $i -lt $newestFirst.Count; $i++) {
                $newestFirst[$i] = $result.latest[($result.objects - 1 - $i) % $result.latest.Count]
            }
            $last = [hashtable]::Synchronized(@{ errors = @() })
            $reply.lastOutput = (& $invoke $replay @{ objects = $newestFirst } ([int]($budget / 2)) $last).text.ToString()
        }
        $result = $newestFirst = $null
        if (($here = $location.CurrentLocation.ProviderPath) -cne ($start ?? $PWD.ProviderPath)) { $reply.movedTo = $here }
        # .NET resolves relative paths from the process's directory, which must be one that the next call is judged from.
        if ($start) { try { [Environment]::CurrentDirectory = $location.CurrentFileSystemLocation.ProviderPath } catch { } }
        $replies.WriteLine([JsonConvert]::SerializeObject($reply))
    }
    elseif ($fields[0] -eq 'enter') {
        try {
            $start = & $decode $fields[1]
            [Environment]::CurrentDirectory = $start
            # PowerShell takes a backslash for a separator on every system.
            if ($location.SetLocation([WildcardPattern]::Escape($start)).ProviderPath -ne $start) { throw 'it reads that name as another' }
        }
        catch { $reply.errors += @{ message = $_.Exception.GetBaseException().Message } }
        $replies.WriteLine([JsonConvert]::SerializeObject($reply))
    }
    elseif ($fields[0] -eq 'describe') {
        $running = $shell.AddCommand([CmdletInfo]::new('Invoke-Command', [Microsoft.PowerShell.Commands.InvokeCommandCommand])).
            AddParameters(@{
                ScriptBlock = $prepare.Ast.GetScriptBlock()
                ArgumentList = ($describe, $collect, $fields, $modules, $commands, $replies)
            }).BeginInvoke()
        # Meanwhile this thread makes the slow first use of the help parser and the serialiser.
        $help = [Language.Parser]::ParseInput("function f {<#`n.SYNOPSIS`nf`n#>}", [ref]$null, [ref]$null).
            EndBlock.Statements[-1].GetHelpContent()
        $null = [JsonConvert]::SerializeObject(@{ a = @([Parameter]::new(), $help, 1, $true, [string[]]'') })
        $sink, $run, $replay = $shell.EndInvoke($running)
        $location, $variables = $runspace.SessionStateProxy.Path, $runspace.SessionStateProxy.PSVariable
        $null = $location.SetLocation([WildcardPattern]::Escape($PWD.ProviderPath))
    }
    elseif ($fields[0] -ne 'stop') {
        $null = if ($fields[0] -eq 'source') { $shell.AddCommand($fields[1], $false) }
        else {
            $shell.AddCommand([CmdletInfo]::new('Import-Module', [Microsoft.PowerShell.Commands.ImportModuleCommand])).
                AddParameters(@{ Name = $fields[1]; PassThru = $true; DisableNameChecking = $true; ErrorAction = 'Stop' })
        }
        try {
            $output = $shell.Invoke()
            if ($fields[0] -eq 'import') { $modules[$fields[1]] = $output[-1] }
            if ($shell.HadErrors) { & $noteErrors $reply }
        }
        catch { & $noteErrors $reply -Fatal }
        $replies.WriteLine($reply.errors ? [JsonConvert]::SerializeObject($reply) : '{}')
    }
}
