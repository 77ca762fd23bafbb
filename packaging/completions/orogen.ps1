Register-ArgumentCompleter -Native -CommandName orogen, orogen.exe -ScriptBlock {
    param($word, $command, $cursor);
    $length = $cursor - $command.Extent.StartOffset;
    $env:COMP_LINE = $command.Extent.Text.PadRight($length).Substring(0, $length);
    $env:COMP_SHELL = 'powershell';
    try { & orogen } finally { Remove-Item Env:COMP_LINE, Env:COMP_SHELL }
}
